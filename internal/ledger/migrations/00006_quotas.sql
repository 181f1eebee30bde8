-- +goose Up

-- counter names the counter that includes the item for as long as it is open.
-- size is the length of data, so that a large item is known before it is read.
alter table items add column counter text collate "C", add column size integer;
create index items_counted on items (counter, id) where counter is not null;

update items set size = octet_length(data::text) where kind = 'proposal' and pg_column_size(data) > 2000;
update items set counter = 'open_proposals:' || split_part(owner, ':sub:', 1)
where kind = 'proposal' and state in ('pending', 'approved') and split_part(owner, ':sub:', 1) not like '%:%';
update items set counter = 'open_items:' || parent where kind = 'handoff' and workflow is not null;
insert into counters select counter, count(*) from items where counter is not null group by counter;

-- Whose turn a wake-up takes: a seat's, that of a part of bylaw, or the urgent lane.
alter table outbox add column lane text collate "C" not null default '';
drop index outbox_due;
create index outbox_due on outbox (lane, due_at);

-- How much of each rate the replicas have used between them. A crash of Postgres empties it.
create unlogged table quota_usage (
    party      text collate "C" not null,
    quota      text collate "C" not null,
    used       float8 not null,
    most       float8 not null,
    per_second float8 not null,
    at         timestamptz not null,
    primary key (party, quota)
);
