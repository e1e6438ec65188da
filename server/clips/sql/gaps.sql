-- What was not recorded in full between $from and $to: a row for each reason.
SELECT
    reason,
    [min(began), max(ended)] AS frames,
    nullif(count(*), 1) AS stretches,
    CASE WHEN count(*) > 1 THEN sum(ended - began + 1)::BIGINT END AS frames_affected,
    CASE WHEN count(*) > 1 THEN arg_max([began, ended], (ended - began, -began)) END AS longest,
    nullif(max(active_stride), 0) AS active_stride,
    nullif(max(quiet_stride), 0) AS quiet_stride,
    nullif(sum(count), 0)::BIGINT AS dropped,
    arg_max(unfilled, began) AS unfilled
FROM (
    SELECT *, greatest(frame, $from) AS began, least(end_frame, $to) AS ended FROM gaps WHERE frame <= $to AND end_frame >= $from
)
GROUP BY reason
ORDER BY reason
