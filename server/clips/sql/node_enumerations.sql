-- The column `enumerations` of the latest node at $path, as text.
SELECT enumerations::VARCHAR FROM nodes WHERE path = $path ORDER BY node_id DESC LIMIT 1
