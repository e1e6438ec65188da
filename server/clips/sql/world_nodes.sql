-- Each node that exists at some frame from $from to $to, as it is at the last such frame.
WITH
    present AS (
        SELECT *, greatest(first_frame, (SELECT first_frame FROM clip)) AS came, least(last_frame, $to) AS seen FROM nodes
        WHERE first_frame <= $to AND last_frame >= greatest($from, first_frame)
    ),
    -- Only the rows of these frames are read. A row that began after its node was added shows that the node has
    -- changed.
    poses AS (FROM transforms WHERE frame <= $to AND end_frame >= $from),
    changed AS (
        SELECT node_id FROM node_properties p JOIN present n USING (node_id)
        WHERE p.frame <= $to AND p.end_frame >= $from AND p.frame > n.came
        UNION ALL
        SELECT node_id
        FROM object_paths p JOIN present n USING (node_id)
        JOIN (SELECT object_id, max(frame) AS frame FROM members WHERE frame <= $to AND end_frame >= $from GROUP BY ALL) m USING (object_id)
        WHERE p.frame <= $to AND p.end_frame >= $from AND greatest(p.frame, m.frame) > n.came
    )
SELECT
    n.node_id, n.parent_id, n.path, n.class, n.script, n.inherits, n.variables, n.dimensions, n.instance_id, n.groups,
    n.scene, n.enumerations,
    hash(n.class, n.script, n.variables) AS kind,
    n.seen::INTEGER AS last_frame,
    coalesce(t.frame > n.came, false) OR n.node_id IN (FROM changed) AS changed,
    coalesce(t.visible, false) AS visible,
    CASE WHEN t.frame IS NULL THEN [] ELSE [
        t.x, t.y, t.z, t.rotation.x, t.rotation.y, t.rotation.z,
        t.scale.x, t.scale.y, t.scale.z, t.velocity.x, t.velocity.y, t.velocity.z
    ] END AS pose
FROM present n LEFT JOIN poses t ON t.node_id = n.node_id AND t.frame <= n.seen AND t.end_frame >= n.seen
