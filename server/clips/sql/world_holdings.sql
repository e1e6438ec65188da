-- The places that hold an object at frame $to. `holder` is a node's id, an object's id with a minus sign, or 0.
SELECT coalesce(node_id, -holder_id, 0) AS holder, script, name, object_id
FROM holders WHERE frame <= $to AND end_frame >= $to
