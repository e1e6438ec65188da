-- Gives the timers, tweens and sounds of a replay the instance ids that they had in `run`. Those that began at the same
-- place and frame are paired in the order of their ids.
UPDATE states SET object_id = pairs.run_id
FROM (
    WITH ranked AS (
        SELECT of_run, object_id, hash(kind, node_id, source, name) AS place, min(greatest(frame, {first})) AS began,
            row_number() OVER (PARTITION BY of_run, place, began ORDER BY object_id) AS nth
        FROM (SELECT true AS of_run, * FROM run.states UNION ALL BY NAME SELECT false AS of_run, * FROM states)
        WHERE object_id IS NOT NULL AND frame <= {last} AND end_frame >= {first}
        GROUP BY of_run, object_id, place
    )
    SELECT replayed.object_id AS replay_id, recorded.object_id AS run_id
    FROM (FROM ranked WHERE NOT of_run) replayed JOIN (FROM ranked WHERE of_run) recorded USING (place, began, nth)
) pairs
WHERE object_id = replay_id AND replay_id <> run_id;
