-- Run by psql, once, as the owner of the database bylaw. `bylaw init` grants bylaw_service its rights.
\getenv service_password SERVICE_PASSWORD
\getenv temporal_password TEMPORAL_PASSWORD

create role bylaw_service login password :'service_password';
revoke all on database bylaw from public;
grant connect on database bylaw to bylaw_service;

create role temporal login password :'temporal_password';
create database temporal owner temporal;
create database temporal_visibility owner temporal;
