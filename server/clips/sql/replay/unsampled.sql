-- The ranges of frames from $from to $to that this clip or `other` did not sample in full, in order. They may overlap.
SELECT greatest(frame, $from) AS frame, least(end_frame, $to) AS end_frame, is_of_other
FROM (SELECT *, false AS is_of_other FROM gaps UNION ALL BY NAME SELECT *, true AS is_of_other FROM other.gaps)
WHERE reason IN ('budget', 'interval', 'overrun', 'lost') AND end_frame >= $from AND frame <= $to
ORDER BY frame
