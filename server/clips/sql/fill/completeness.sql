-- For each frame of `run`, the first frame from it on that was sampled in full, or else the frame after the last.
CREATE TEMP TABLE completeness AS
WITH sparse AS (SELECT unnest(range(frame, end_frame + 1)) AS frame FROM run.gaps WHERE reason IN {sampling_gaps})
SELECT frame, coalesce(
    min(CASE WHEN frame NOT IN (FROM sparse) THEN frame END) OVER (ORDER BY frame DESC), last_frame + 1
) AS complete
FROM (SELECT unnest(range(first_frame, last_frame + 1))::INTEGER AS frame, last_frame FROM run.clip);
