-- The first and the last frame in which a node was at $path, and its dimensions (0 if it has no position). If
-- $with_names is true, it also lists the names of the node's recorded properties.
SELECT
    min(first_frame) AS first_frame,
    max(last_frame) AS last_frame,
    max(dimensions) AS dimensions,
    CASE WHEN $with_names THEN (
        SELECT coalesce(list(DISTINCT name ORDER BY name), [])
        FROM properties WHERE $with_names AND node_id IN (SELECT node_id FROM nodes WHERE path = $path)
    ) ELSE [] END AS names
FROM nodes
WHERE path = $path
