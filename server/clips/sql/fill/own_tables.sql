-- Takes `clip`, `frames` and `gaps` from `run`, around the filled frames {first} to {last}. A frame that the run lost
-- keeps its row. If the replay differed, the later gaps say so.
CREATE TEMP TABLE difference AS SELECT replay_difference FROM clip;
DELETE FROM clip;
INSERT INTO clip
SELECT * REPLACE (coalesce((FROM difference), replay_difference) AS replay_difference) FROM run.clip;

CREATE TEMP TABLE lost_frames AS FROM frames ANTI JOIN run.frames USING (frame) WHERE frame BETWEEN {first} AND {last};
DELETE FROM frames;
INSERT INTO frames FROM (FROM run.frames UNION ALL FROM lost_frames) ORDER BY frame;

CREATE TEMP TABLE stretches AS
FROM (
    SELECT * REPLACE (greatest(frame, {first}) AS frame, least(end_frame, {last}) AS end_frame)
    FROM gaps WHERE reason IN {state_gaps}
    UNION ALL
    SELECT * REPLACE (least(end_frame, {first} - 1) AS end_frame) FROM run.gaps WHERE reason IN {state_gaps}
    UNION ALL
    SELECT * REPLACE (
        greatest(frame, {last} + 1) AS frame,
        coalesce(unfilled, CASE WHEN reason IN {fillable_gaps} THEN (FROM difference) END) AS unfilled
    )
    FROM run.gaps WHERE reason IN {state_gaps}
)
WHERE frame <= end_frame AND end_frame >= (SELECT first_frame FROM run.clip);
DELETE FROM gaps;
INSERT INTO gaps BY NAME
SELECT min(frame) AS frame, max(end_frame) AS end_frame, reason, unfilled, max(active_stride) AS active_stride,
    max(quiet_stride) AS quiet_stride, max(count) AS count
FROM (
    -- Stretches that touch are joined.
    SELECT *, end_frame - sum(end_frame - frame + 1) OVER (PARTITION BY reason, unfilled ORDER BY frame) AS joined
    FROM stretches
)
GROUP BY reason, unfilled, joined
UNION ALL BY NAME
FROM run.gaps WHERE reason NOT IN {state_gaps}
ORDER BY frame, reason;
