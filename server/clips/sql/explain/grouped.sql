-- Groups an anomaly's rows at or below $path by kind of node, and returns one row of each group with the group's size.
-- It chooses the row nearest to the frame $moment. Without $moment it chooses the first row or, for an anomaly that
-- concerns no node, the largest. The caller replaces `anomaly()` with the anomaly's macro.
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
