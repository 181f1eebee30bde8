-- +goose Up

-- The name of the credential behind the record. Like the columns before it, it is only for searching.
alter table ledger add column who text collate "C";
create index ledger_by_who on ledger (who, seq) where who is not null;

-- What members may read beside a record, for as long as the policy says. Secrets in it are masked.
create table kept (
    seq       bigint primary key,
    arguments text,
    reason    text,
    -- A hook's facts, which spell out its command.
    facts     text,
    masked    boolean not null,
    cut       boolean not null
);

-- Until then someone follows the ledger, and each commit is announced. At other times none pays for that.
alter table head add column followed_until timestamptz not null default 'epoch';

-- +goose StatementBegin
create or replace function require_advanced_head() returns trigger language plpgsql as $$
declare
    advanced boolean;
    followed boolean;
begin
    select size = (select max(seq) + 1 from ledger), followed_until > at into advanced, followed from head;
    if advanced is not true then
        raise exception 'INSERT on ledger is refused: only bylaw appends to it, with a signed record'
            using errcode = 'insufficient_privilege';
    end if;
    if followed then
        perform pg_notify('bylaw_item', 'ledger');
    end if;
    return null;
end $$;
-- +goose StatementEnd

-- The results that keys hold get the retention that new ones have.
update items set purge_at = ledger_now() + interval '30 days' where kind = 'idempotency_key' and strpos(data::text, ',"result":') > 0;
