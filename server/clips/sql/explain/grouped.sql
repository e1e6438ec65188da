-- Groups an anomaly's rows that concern $path by kind of node or object, and returns one row of each group with the
-- group's size. It chooses the row nearest to the frame $moment. Without $moment it chooses the first row or, for an
-- anomaly that concerns no node, the largest. A row that looks intended `is_left_out`, unless $path is given or the row is
-- in one of the ranges of frames $marked. The caller replaces `anomaly()` with the anomaly's macro.
WITH
    below AS (SELECT node_id, script FROM nodes WHERE path = $path OR starts_with(path, $path || '/')),
    concerned AS (
        SELECT object_id, script FROM objects
        WHERE $path <> '.' AND ('#' || object_id = $path OR object_id IN (SELECT object_id FROM object_paths SEMI JOIN below USING (node_id)))
    ),
    found AS (
        SELECT
            *,
            coalesce(looks_intended, false) AND $path = '.'
                AND len(list_filter($marked::JSON::INTEGER[][], lambda marked: frame BETWEEN marked[1] AND marked[2])) = 0 AS is_left_out
        FROM (
            FROM anomaly()
            UNION ALL BY NAME
            SELECT
                NULL::DOUBLE AS amount, NULL::INTEGER AS object_id, NULL::VARCHAR AS member, NULL::BOOLEAN AS looks_intended,
                NULL::BIGINT AS times, NULL::VARCHAR AS file, NULL::INTEGER AS line, NULL::VARCHAR[] AS stack
            WHERE false
        )
    )
SELECT a.*, coalesce(n.dimensions, 3) AS dimensions, o.class, (sum(coalesce(times, 1)) OVER alike)::BIGINT AS count
FROM found a LEFT JOIN nodes n USING (node_id) LEFT JOIN objects o USING (object_id)
WHERE $path = '.' OR node_id IN (SELECT node_id FROM below) OR object_id IN (SELECT object_id FROM concerned)
    OR list_has_any(
        list_transform(stack, lambda call: regexp_replace(call, ':\d+ in .*', '')),
        (SELECT list(DISTINCT script) FROM (SELECT script FROM below UNION ALL SELECT script FROM concerned))
    )
WINDOW alike AS (
    PARTITION BY
        is_left_out, file, line, CASE WHEN times IS NOT NULL THEN a.frame END,
        coalesce(o.script || o.class || regexp_replace(member, ':.*', ''), n.scene, n.script, o.class, n.path)
)
QUALIFY row_number() OVER (
    alike ORDER BY abs(a.frame - $moment::INTEGER), CASE WHEN a.path IS NULL THEN -a.amount END, a.frame, a.node_id, a.object_id
) = 1
ORDER BY is_left_out, a.frame, a.path, file, line
LIMIT 20
