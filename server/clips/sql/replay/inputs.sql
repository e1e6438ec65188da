-- The inputs that a replay up to frame $to has to send, in order.
SELECT frame, kind, name, pressed, x, y, strength, to_base64(data) AS data, process_frame,
    coalesce(queued, false) AS queued, sequence
FROM inputs
WHERE frame <= $to AND octet_length(data) > 0
ORDER BY sequence
