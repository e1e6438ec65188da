-- Gives each signal of a replay the arguments that `run` recorded for it.
UPDATE events SET data = pairs.data
FROM (
    WITH numbered AS (
        SELECT of_run, place, data, hash(frame, {emitter}, name) AS signal,
            row_number() OVER (PARTITION BY of_run, signal ORDER BY place) AS nth,
            count(*) OVER (PARTITION BY of_run, signal) AS total
        FROM (
            SELECT true AS of_run, rowid AS place, * FROM run.events
            UNION ALL BY NAME SELECT false AS of_run, rowid AS place, * FROM events
        )
        WHERE kind = 'signal' AND data IS NOT NULL AND frame BETWEEN {first} AND {last}
    )
    SELECT replayed.place, recorded.data
    FROM (FROM numbered WHERE NOT of_run) replayed JOIN (FROM numbered WHERE of_run) recorded USING (signal, nth, total)
    WHERE replayed.data::VARCHAR <> recorded.data::VARCHAR
) pairs
WHERE events.rowid = pairs.place;
