-- Up to frame $to: the first frame from which input is missing, and the first frame that was not sampled in full.
WITH logged AS (SELECT frame, sequence FROM inputs UNION ALL SELECT frame, sequence FROM tape),
holes AS (
    SELECT lag(frame, 1, 1) OVER (ORDER BY sequence) AS frame, 'inputs' AS reason
    FROM logged
    QUALIFY sequence <> lag(sequence, 1, -1) OVER (ORDER BY sequence) + 1
)
SELECT min(frame) FILTER (reason = 'inputs') AS inputs,
    min(frame) FILTER (reason IN ('budget', 'interval', 'overrun', 'lost')) AS sampling
FROM (SELECT frame, reason FROM gaps UNION ALL FROM holes)
WHERE frame <= $to
