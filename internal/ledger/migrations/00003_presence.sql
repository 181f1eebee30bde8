-- +goose Up

-- Since when agents have been able to reach bylaw without a break, so that an
-- outage is never taken for their silence. A crash of Postgres empties it.
create unlogged table presence (
    singleton boolean primary key default true check (singleton),
    up_since  timestamptz not null,
    seen_at   timestamptz not null
);
