-- The values of the property $name for the node or the object at $path, with their frame ranges clamped to $from and $to.
SELECT greatest(frame, $from)::INTEGER AS frame, least(end_frame, $to)::INTEGER AS end_frame, number, text, json, value_type
FROM values_of($path, $name) p
WHERE p.frame <= $to AND p.end_frame >= $from
ORDER BY p.frame
