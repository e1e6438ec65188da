-- The members of objects at frame $to.
SELECT object_id, name, number, text, json, value_type FROM members WHERE frame <= $to AND end_frame >= $to
