-- The latest signals and contacts of the nodes $ids up to frame $frame, in order.
FROM (
    SELECT e.frame, e.rowid AS place, e.kind, e.node_id, e.name, e.other_id, e.data, e.listeners
    FROM (SELECT * REPLACE (coalesce(node_id, -object_id) AS node_id), rowid FROM events) e
    WHERE node_id IN (SELECT unnest($ids::JSON::INTEGER[])) AND frame <= $frame + 1 AND NOT starts_with(kind, 'node_')
        -- A node may emit signals in the tick in which it leaves the tree, which is one after its last frame.
        AND (frame <= $frame OR node_id IN (SELECT node_id FROM nodes WHERE last_frame <= $frame))
    QUALIFY row_number() OVER (PARTITION BY node_id, name ORDER BY e.frame DESC, place DESC) <= 300
)
ORDER BY frame, place
