-- The names of the properties of the node at $path, of the object with that id, or of any node if $path is null. A name
-- may be listed twice.
SELECT name FROM properties WHERE $path IS NULL OR node_id IN (SELECT node_id FROM nodes WHERE path = $path)
UNION ALL
SELECT name FROM members WHERE '#' || object_id = $path
