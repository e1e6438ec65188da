-- The latest 200 contacts that the nodes in $ids began between frames $from and $to. Only a contact from
-- `move_and_slide` has a position.
SELECT
    e.frame, e.kind, mine.node_id, coalesce(theirs.path, '') AS other,
    CASE WHEN e.name = 'move_and_slide' THEN try_cast((e.data -> 'position') AS FLOAT[]) END AS position
FROM events e
JOIN nodes mine ON mine.node_id IN (e.node_id, e.other_id)
LEFT JOIN nodes theirs ON theirs.node_id = CASE WHEN mine.node_id = e.node_id THEN e.other_id ELSE e.node_id END
WHERE e.kind IN ('collision', 'area_enter') AND list_contains($ids::JSON::INTEGER[], mine.node_id)
    AND e.frame BETWEEN $from AND $to
ORDER BY e.frame DESC
LIMIT 200
