-- The errors that were logged, with one row for those from one line whose messages differ only in their digits.
SELECT min(frame) AS frame, arg_min(message, frame) AS message, file, line
FROM logs
WHERE level = 'error'
GROUP BY file, line, regexp_replace(message, '\d', '', 'g')
ORDER BY frame
LIMIT 1000
