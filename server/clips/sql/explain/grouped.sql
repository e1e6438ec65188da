-- One row of an anomaly for each kind of node at or below $path, with the number of rows that it stands for. The row
-- nearest to the frame $moment is chosen. Without $moment it is the first row, or the largest if it concerns no node.
-- The anomaly's macro goes in place of `anomaly()`.
SELECT
    a.*,
    coalesce(n.dimensions, 3) AS dimensions,
    count(*) OVER alike AS count
FROM (FROM anomaly() UNION ALL BY NAME SELECT NULL::DOUBLE AS amount WHERE false) a LEFT JOIN nodes n USING (node_id)
WHERE $path = '.' OR a.path = $path OR starts_with(a.path, $path || '/')
WINDOW alike AS (PARTITION BY coalesce(n.scene, n.script, n.path))
QUALIFY row_number() OVER (
    alike ORDER BY abs(a.frame - $moment::INTEGER), CASE WHEN a.node_id IS NULL THEN -a.amount END, a.frame, a.node_id
) = 1
ORDER BY a.frame
LIMIT 20
