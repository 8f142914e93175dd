-- A lease may try one config for several searches. It has a search, an ordinal and a workload index
-- for each trial, and one of each if it is other work. `search_id` is the first search.
ALTER TABLE leases ADD search_ids bigint[], ADD ordinals bigint[];
UPDATE leases SET workload_indices = '{0}' WHERE workload_indices = '{}';
UPDATE leases SET search_ids = array_fill(search_id, ARRAY[cardinality(workload_indices)]),
  ordinals = array_fill(ordinal, ARRAY[cardinality(workload_indices)]);
ALTER TABLE leases DROP ordinal, ALTER search_ids SET NOT NULL, ALTER ordinals SET NOT NULL;
