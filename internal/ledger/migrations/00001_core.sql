-- +goose Up

-- The one clock that record times and deadlines follow.
-- +goose StatementBegin
create function ledger_now() returns timestamptz
language sql as 'select clock_timestamp()';
-- +goose StatementEnd

-- Every write holds this row's lock, which is what makes the ledger one chain.
create table head (
    singleton boolean primary key default true check (singleton),
    ledger_id text not null,
    size      bigint not null,
    record_id text not null,
    hash      text not null,
    at        timestamptz not null,
    -- Raised by whatever must bind every replica at once, such as a pause.
    epoch     bigint not null
);
insert into head values (true, gen_random_uuid(), 0, '', '', 'epoch', 0);

-- record holds the very bytes that were hashed. The columns after facts only
-- repeat parts of it for searching, and are never trusted.
create table ledger (
    seq      bigint primary key,
    record   text not null,
    salt     bytea,
    facts    text,
    at       timestamptz not null,
    agent    text collate "C" not null,
    tool     text collate "C" not null,
    outcome  text collate "C" not null,
    class    smallint,
    kind     text collate "C",
    item     text collate "C",
    proposal text collate "C"
);
create index ledger_by_agent on ledger (agent, seq);
create index ledger_by_tool on ledger (tool, seq);
create index ledger_by_outcome on ledger (outcome, seq) where outcome <> 'success';
create index ledger_by_kind on ledger (kind, seq) where kind is not null;
create index ledger_by_item on ledger (item, seq) where item is not null;
create index ledger_by_proposal on ledger (proposal, seq) where proposal is not null;

create table policies (
    seq      bigint primary key,
    digest   text not null,
    document text not null
);

-- All business state. Package store gives each kind its Go type.
create table items (
    id       text collate "C" primary key,
    kind     text collate "C" not null,
    -- One more than the sequence number of the record that last wrote the item.
    version  bigint not null,
    position bigint generated always as identity (cache 1),
    state    text collate "C",
    owner    text collate "C",
    parent   text collate "C",
    -- Set while the item needs a running workflow.
    workflow text collate "C",
    summary  text,
    class    smallint,
    purge_at timestamptz,
    data     json not null
);
create index items_by_state on items (kind, state, position) where state is not null;
create index items_by_owner on items (kind, owner, state, position) where owner is not null;
create index items_by_parent on items (kind, parent, state, position) where parent is not null;
create index items_open on items (id) where workflow is not null;
create index items_to_purge on items (purge_at) where purge_at is not null;

-- A counter's value includes its entries until they lapse and are taken off.
create table counters (
    key   text collate "C" primary key,
    value numeric not null
);
create table counter_entries (
    key       text collate "C" not null,
    id        text collate "C" not null,
    amount    numeric not null,
    lapses_at timestamptz not null,
    primary key (key, lapses_at, id)
);

-- Wake-ups for workflows. A row that is due at infinity waits for a hold to end.
create table outbox (
    id       bigint generated always as identity primary key,
    workflow text collate "C" not null,
    item     text collate "C" not null,
    signal   text not null,
    payload  text,
    due_at   timestamptz not null
);
create index outbox_due on outbox ((signal = ''), due_at);
create unique index outbox_held on outbox (workflow, item) where due_at = 'infinity';

-- +goose StatementBegin
create function refuse_write() returns trigger language plpgsql as $$
begin
    raise exception '% on % is refused: only bylaw appends to it, with a signed record', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end $$;

create function require_advanced_head() returns trigger language plpgsql as $$
begin
    if (select max(seq) + 1 from ledger) is distinct from (select size from head) then
        raise exception 'INSERT on ledger is refused: only bylaw appends to it, with a signed record'
            using errcode = 'insufficient_privilege';
    end if;
    return null;
end $$;

create function require_policy_record() returns trigger language plpgsql as $$
begin
    if new.digest <> encode(sha256(convert_to(new.document, 'UTF8')), 'hex') or not exists (
        select from ledger
        where seq = new.seq and kind = 'policy' and strpos(record, '"digest":"' || new.digest || '"') > 0
    ) then
        raise exception 'INSERT on policies is refused: policy changes only by a Class 4 proposal'
            using errcode = 'insufficient_privilege';
    end if;
    return new;
end $$;

-- Moves the head, or fails if the writer's view of the head, the clock or the
-- given items was out of date. The clock is judged only when strict_clock is set.
create function advance_head(
    old_size bigint, old_epoch bigint,
    new_size bigint, new_record_id text, new_hash text, new_at timestamptz, new_epoch bigint,
    strict_clock boolean, item_ids text[], item_versions bigint[]
) returns timestamptz language plpgsql as $$
declare
    clock timestamptz;
begin
    update head set size = new_size, record_id = new_record_id, hash = new_hash, at = new_at, epoch = new_epoch
    where singleton and size = old_size and epoch = old_epoch
    returning ledger_now() into clock;
    if not found or strict_clock and abs(extract(epoch from clock - new_at)) > 0.1 then
        raise exception 'the head has moved' using errcode = 'serialization_failure';
    end if;
    for i in 1 .. coalesce(cardinality(item_ids), 0) loop
        if coalesce((select version from items where id = item_ids[i]), 0) <> item_versions[i] then
            raise exception 'an item has changed' using errcode = 'serialization_failure';
        end if;
    end loop;
    return clock;
end $$;

-- Fails if a counter holds more than the writer assumed. A null is no limit.
create function require_room(keys text[], limits text[]) returns void language plpgsql as $$
begin
    perform from unnest(keys, limits) as assumed (name, most)
    where coalesce((select value from counters where key = name), 0) > most::numeric;
    if found then
        raise exception 'a counter has too little room' using errcode = 'serialization_failure';
    end if;
end $$;
-- +goose StatementEnd

create trigger append_only before update or delete or truncate on ledger
    for each statement execute function refuse_write();
create trigger through_head after insert on ledger
    for each statement execute function require_advanced_head();
create trigger append_only before update or delete or truncate on policies
    for each statement execute function refuse_write();
create trigger on_the_record before insert on policies
    for each row execute function require_policy_record();
create trigger fixed before delete or truncate on head
    for each statement execute function refuse_write();
