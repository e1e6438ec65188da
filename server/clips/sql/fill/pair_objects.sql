-- Finds the run's ids of the objects that a replay could not recognise by a holder, such as a signal's argument, a
-- dictionary's key or one end of a connection. Such an object is in the same position of the same value on both sides.
WITH
    with_ids AS NOT MATERIALIZED (
        FROM (
            SELECT true AS of_run, * FROM run.node_properties
            UNION ALL BY NAME SELECT true AS of_run, * FROM run.members
            UNION ALL BY NAME SELECT false AS of_run, * FROM node_properties
            UNION ALL BY NAME SELECT false AS of_run, * FROM members
        )
        WHERE contains(json::VARCHAR, '#') AND frame <= {last} AND end_frame >= {first}
    ),
    -- A row is true in the frame in which it begins, and in any complete frame.
    recorded AS (
        SELECT hash(node_id, object_id, name) AS series, json, if(v.frame > {first}, v.frame, complete) AS known
        FROM with_ids v JOIN completeness c ON c.frame = greatest(v.frame, {first})
        WHERE of_run AND known <= end_frame
    ),
    replayed AS (SELECT hash(node_id, object_id, name) AS series, json, frame, end_frame FROM with_ids WHERE NOT of_run),
    connections AS (
        SELECT bool_or(is_recorded) AS of_run, node_id, other_id, name, concat(source, ' ', value) AS ends, min(frame) AS frame
        FROM (SELECT true AS is_recorded, * FROM run.states UNION ALL BY NAME SELECT false AS is_recorded, * FROM states)
        WHERE kind = 'connection' AND frame <= {last} AND end_frame >= {first}
        GROUP BY ALL HAVING bool_or(is_recorded) = bool_and(is_recorded) AND contains(ends, '#')
    ),
    -- Connections that differ only in their ids are paired in the order in which they were found.
    alike AS (
        SELECT of_run, ends, hash(node_id, other_id, name, regexp_replace(ends, {id}, '', 'g')) AS shape,
            row_number() OVER (PARTITION BY of_run, shape ORDER BY frame, regexp_extract_all(ends, {id}, 1)::BIGINT[]) AS nth,
            count(*) OVER (PARTITION BY of_run, shape) AS total
        FROM connections
    ),
    texts AS (
        SELECT replayed, recorded FROM signal_pairs
        UNION
        SELECT p.ends, r.ends FROM (FROM alike WHERE NOT of_run) p JOIN (FROM alike WHERE of_run) r USING (shape, nth, total)
        UNION
        SELECT p.json::VARCHAR, r.json::VARCHAR FROM recorded r ASOF JOIN replayed p ON p.series = r.series AND known >= p.frame
        WHERE known <= p.end_frame AND p.json::VARCHAR <> r.json::VARCHAR
    ),
    pairs AS (
        SELECT DISTINCT try_cast(was AS INTEGER) AS was, try_cast(becomes AS INTEGER) AS becomes
        FROM (
            SELECT unnest(regexp_extract_all(replayed, {id}, 1)) AS was, unnest(regexp_extract_all(recorded, {id}, 1)) AS becomes
            FROM texts WHERE regexp_replace(replayed, {id}, '', 'g') = regexp_replace(recorded, {id}, '', 'g')
        )
    )
SELECT was, becomes FROM pairs
WHERE was BETWEEN {first_own} AND {last_own} AND becomes NOT BETWEEN {first_own} AND {last_own}
    AND becomes NOT IN (SELECT object_id FROM objects)
QUALIFY count(*) OVER (PARTITION BY was) = 1 AND count(*) OVER (PARTITION BY becomes) = 1
