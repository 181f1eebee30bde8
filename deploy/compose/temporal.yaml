# Temporal's dynamic configuration. The server does not start without this file.

# Seats take turns, so that one seat's backlog delays no other's workflows.
matching.enableFairness:
  - value: true
