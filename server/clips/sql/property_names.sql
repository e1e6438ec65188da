-- The names in `properties` for the node at $path, or for any node if that is null. A name may be listed twice.
SELECT name FROM properties WHERE $path IS NULL OR node_id IN (SELECT node_id FROM nodes WHERE path = $path)
