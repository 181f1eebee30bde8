-- +goose Up

-- When the item's workflow must have moved it on by, so that one that has not can be found.
alter table items add column due_at timestamptz;
create index items_due on items (due_at) where due_at is not null;
