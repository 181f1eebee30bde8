-- +goose Up

-- The full tiles of the ledger's Merkle tree; see package tree. They follow from
-- the records, and are built again if the table is emptied.
create table tree_tiles (
    level smallint not null,
    index bigint not null,
    root  bytea not null check (length(root) = 32),
    base  bytea not null check (length(base) = 256 * 32),
    primary key (level, index)
);
-- Hashes do not compress.
alter table tree_tiles alter base set storage external;
