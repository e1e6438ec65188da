-- Pairs the signals of a replay with those of `run`, where their arguments differ. `place` is the row of `events`.
CREATE OR REPLACE TEMP TABLE signal_pairs AS
WITH numbered AS (
    SELECT of_run, place, data, hash(frame, node_id, object_id, name) AS signal,
        row_number() OVER (PARTITION BY of_run, signal ORDER BY place) AS nth,
        count(*) OVER (PARTITION BY of_run, signal) AS total
    FROM (
        SELECT true AS of_run, rowid AS place, * FROM run.events
        UNION ALL BY NAME SELECT false AS of_run, rowid AS place, * FROM events
    )
    WHERE kind = 'signal' AND data IS NOT NULL AND frame BETWEEN {first} AND {last}
)
SELECT replayed.place, replayed.data::VARCHAR AS replayed, recorded.data::VARCHAR AS recorded
FROM (FROM numbered WHERE NOT of_run) replayed JOIN (FROM numbered WHERE of_run) recorded USING (signal, nth, total)
WHERE replayed.data::VARCHAR <> recorded.data::VARCHAR;
