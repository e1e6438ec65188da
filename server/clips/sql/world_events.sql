-- The latest $most events from $from to $to, the latest first. It leaves out the nodes that the first frame adds, which
-- are the scene itself, and a node that is added or removed with its parent.
SELECT
    e.frame, e.kind, coalesce(n.path, '#' || e.object_id) AS node, coalesce(o.path, '') AS other, e.data,
    CASE WHEN starts_with(e.kind, 'node_') OR e.kind = 'scene_changed' THEN '' ELSE e.name END AS name
FROM events e LEFT JOIN nodes n USING (node_id) LEFT JOIN nodes o ON o.node_id = e.other_id
WHERE e.frame BETWEEN $from AND $to AND node IS NOT NULL AND NOT (
    e.kind IN ('node_added', 'node_removed') AND (
        e.frame = 1 OR EXISTS (FROM events up WHERE up.node_id = n.parent_id AND up.frame = e.frame AND up.kind = e.kind)
    )
)
ORDER BY e.frame DESC, e.rowid DESC
LIMIT $most
