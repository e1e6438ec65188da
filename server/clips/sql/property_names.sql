-- The names in `properties` of the node at $path, or of any if that is null. They repeat.
SELECT name FROM properties WHERE $path IS NULL OR node_id IN (SELECT node_id FROM nodes WHERE path = $path)
