-- Every line that logged an error, with its first message.
SELECT min(frame) AS frame, arg_min(message, frame) AS message, file, line
FROM logs
WHERE level = 'error'
GROUP BY file, line, regexp_replace(message, '\d', '', 'g')
ORDER BY frame
LIMIT 1000
