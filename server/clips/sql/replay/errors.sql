-- The first 10 different errors that the engine logged.
SELECT min(frame) AS frame, message, file, line, sum(count)::BIGINT AS count
FROM logs
WHERE level = 'error'
GROUP BY message, file, line
ORDER BY frame, message
LIMIT 10
