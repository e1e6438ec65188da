-- The column `enumerations` of the latest node at $path, or of the object with that id, as text.
(SELECT enumerations::VARCHAR FROM nodes WHERE path = $path ORDER BY node_id DESC LIMIT 1)
UNION ALL
SELECT enumerations::VARCHAR FROM objects WHERE '#' || object_id = $path
