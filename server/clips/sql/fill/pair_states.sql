-- Gives the timers, tweens and sounds of a replay the instance ids that they had in `run`.
-- The run may have first seen a sound some frames after it began, but a node plays only one at a time.
UPDATE states SET object_id = pairs.run_id
FROM (
    SELECT p.object_id AS replay_id, min(r.object_id) AS run_id
    FROM states p JOIN run.states r USING (kind, node_id) JOIN completeness c ON c.frame = greatest(r.frame, {first})
    WHERE kind = 'sound' AND p.source IS NOT DISTINCT FROM r.source
        AND if(r.frame > {first}, r.frame, complete) BETWEEN p.frame AND least(p.end_frame, r.end_frame)
    GROUP BY replay_id
) pairs
WHERE object_id = replay_id AND replay_id <> run_id;

-- Timers and tweens are recorded as they are made. Those of one line and frame are paired in the order of their ids.
UPDATE states SET object_id = pairs.run_id
FROM (
    WITH ranked AS (
        SELECT of_run, object_id, hash(kind, node_id, source, name) AS place, min(greatest(frame, {first})) AS began,
            row_number() OVER (PARTITION BY of_run, place, began ORDER BY object_id) AS nth
        FROM (SELECT true AS of_run, * FROM run.states UNION ALL BY NAME SELECT false AS of_run, * FROM states)
        WHERE object_id IS NOT NULL AND kind <> 'sound' AND frame <= {last} AND end_frame >= {first}
        GROUP BY of_run, object_id, place
    )
    SELECT replayed.object_id AS replay_id, recorded.object_id AS run_id
    FROM (FROM ranked WHERE NOT of_run) replayed JOIN (FROM ranked WHERE of_run) recorded USING (place, began, nth)
) pairs
WHERE object_id = replay_id AND replay_id <> run_id;
