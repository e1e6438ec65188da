-- Replaces the gaps of a replay with those that remain in the frames {first} to {last} after it has filled `run`.
DELETE FROM gaps WHERE reason NOT IN {state_gaps};
UPDATE gaps SET unfilled = 'The replay did not sample these frames in full either.' WHERE reason IN {sampling_gaps};

INSERT INTO gaps
SELECT * REPLACE ('The state is filled in, but the timings, logs and markers of these frames are lost.' AS unfilled)
FROM run.gaps WHERE reason = 'lost';
UPDATE frames SET wall_ms = NULL, tick_ms = NULL, sample_ms = NULL, process_ms = NULL, physics_ms = NULL, fps = NULL
WHERE frame NOT IN (SELECT frame FROM run.frames);

INSERT INTO gaps
WITH names AS (
    SELECT list(DISTINCT concat_ws(' of ', '`' || name || '`', '`' || path || '`') ORDER BY concat_ws(' of ', '`' || name || '`', '`' || path || '`')) AS names
    FROM (SELECT DISTINCT node_id, name FROM unrepeated) LEFT JOIN nodes USING (node_id)
)
SELECT g.* REPLACE (
    'All is filled in except what the replay did not repeat, such as layout, which keeps the run''s own samples: '
        || array_to_string(names[:3], ', ') || CASE WHEN len(names) > 3 THEN ' and ' || (len(names) - 3) || ' more.' ELSE '.' END
    AS unfilled
)
FROM (
    FROM run.gaps g SEMI JOIN (SELECT DISTINCT frame, end_frame FROM unrepeated) u ON u.frame <= g.end_frame + 1 AND u.end_frame >= g.frame
    WHERE reason IN {sampling_gaps} AND reason <> 'lost'
) g, names;
