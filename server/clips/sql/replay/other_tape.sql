-- The tape of the other clip of a comparison, up to frame $to.
SELECT frame, process_frame, to_base64(data) AS data, sequence FROM other.tape WHERE frame <= $to ORDER BY sequence
