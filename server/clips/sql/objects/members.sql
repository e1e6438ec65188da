-- The members of each object in $ids, at the frame that has the same place in $frames, in the order of their script.
-- An object that is gone by then has its last values.
WITH
    wanted AS (SELECT unnest($ids::JSON::INTEGER[]) AS object_id, unnest($frames::JSON::INTEGER[]) AS at_frame),
    found AS (
        SELECT object_id, at_frame, least(at_frame, last_frame) AS seen, first_frame, variables FROM wanted JOIN objects USING (object_id)
    )
SELECT object_id, at_frame, name, number, text, json, value_type, frame > first_frame AS has_changed
FROM found JOIN members USING (object_id)
WHERE seen BETWEEN frame AND end_frame AND NOT contains(name, ':')
ORDER BY list_position(variables, name), name
