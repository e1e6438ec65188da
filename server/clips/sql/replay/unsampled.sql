-- The ranges of frames from $from to $to that this clip or `other` did not sample in full, in order. They may overlap.
SELECT greatest(frame, $from) AS frame, least(end_frame, $to) AS end_frame
FROM (FROM gaps UNION ALL BY NAME FROM other.gaps)
WHERE reason IN ('budget', 'interval', 'overrun', 'lost') AND end_frame >= $from AND frame <= $to
ORDER BY frame
