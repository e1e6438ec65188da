-- The objects that are recorded at frame $to.
SELECT
    object_id, class, script, inherits, variables, enumerations, resource_path, instance_id,
    0 AS dimensions, hash(class, script, variables) AS kind
FROM objects WHERE $to BETWEEN first_frame AND last_frame
