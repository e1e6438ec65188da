-- The errors and warnings up to frame $frame, each once, the latest first.
SELECT max(frame) AS frame, bool_or(level = 'error') AS is_error, message, file, line, any_value(stack) AS stack
FROM logs WHERE level <> 'info' AND frame <= $frame
GROUP BY message, file, line ORDER BY frame DESC, message LIMIT 200
