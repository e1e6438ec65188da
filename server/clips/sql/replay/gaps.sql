-- The first frame from which input is missing, up to frame $to.
WITH logged AS (SELECT frame, sequence FROM inputs UNION ALL SELECT frame, sequence FROM tape),
holes AS (
    SELECT lag(frame, 1, 1) OVER (ORDER BY sequence) AS frame, 'inputs' AS reason
    FROM logged
    QUALIFY sequence <> lag(sequence, 1, -1) OVER (ORDER BY sequence) + 1
)
SELECT min(frame) FILTER (reason = 'inputs') AS inputs
FROM (SELECT frame, reason FROM gaps UNION ALL FROM holes)
WHERE frame <= $to
