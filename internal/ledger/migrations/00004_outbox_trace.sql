-- +goose Up

-- The W3C traceparent of the call that asked for the wake-up, if it was traced.
alter table outbox add column trace text;
