-- Finds the series of {table}, such as one property of one node, in which a replay contradicts what `run` recorded, and
-- puts the run's rows in their place. `unrepeated` gets the frames in which such a series may now lack a change.
-- A row that begins in a gap holds the true value of that frame if {is_exact}. Any run may notice a row for which
-- {may_be_late} holds many frames after its start or its end, so such a series is put in only if the replay lacks it.
CREATE OR REPLACE TEMP TABLE recorded AS
SELECT series, held, label, may_be_late, r.frame, end_frame, CASE WHEN is_sample THEN r.frame ELSE complete END AS known,
    CASE WHEN is_sample AND complete > r.frame THEN owner_id END AS owner_in_gap, end_frame < complete AS ends_in_gap
FROM (
    SELECT hash({key}) AS series, hash({key}, {values}) AS held, {label} AS label, {may_be_late} AS may_be_late,
        {owner} AS owner_id,
        {is_exact} AND frame > {first} AS is_sample, greatest(frame, {first}) AS frame, least(end_frame, {last}) AS end_frame
    FROM run.{table} WHERE frame <= {last} AND end_frame >= {first}
) r
JOIN completeness USING (frame);

CREATE OR REPLACE TEMP VIEW replayed AS SELECT hash({key}) AS series, hash({key}, {values}) AS held, frame, end_frame FROM {table};

CREATE OR REPLACE TEMP TABLE contradicted AS
WITH
    -- Most rows begin in the same frame on both sides. Dropping them first keeps the joins on ranges small.
    only_recorded AS (FROM recorded ANTI JOIN replayed ON replayed.held = recorded.held AND replayed.frame = known),
    only_replayed AS (
        FROM (FROM replayed JOIN completeness USING (frame) WHERE {is_exact} AND complete <= end_frame) p
        ANTI JOIN recorded r ON r.held = p.held AND r.frame = p.complete
    ),
    spans AS (SELECT series, min(frame) AS frame, max(end_frame) AS end_frame FROM recorded GROUP BY series)
SELECT series FROM only_recorded ANTI JOIN replayed USING (series) WHERE may_be_late AND known <= end_frame
UNION
SELECT series FROM (FROM only_recorded WHERE known <= end_frame AND NOT may_be_late) r
ANTI JOIN replayed p ON p.held = r.held AND r.known BETWEEN p.frame AND p.end_frame
-- During a gap the run goes on reading an object that nothing holds any more, and that the replay has released. Through
-- it the run may find others, which the replay then cannot recognise.
WHERE r.owner_in_gap IS NULL OR coalesce(
    (SELECT bool_or(r.known BETWEEN h.frame AND h.end_frame) FROM holders h WHERE h.object_id = r.owner_in_gap), NOT r.ends_in_gap
)
UNION
SELECT series FROM only_replayed p
SEMI JOIN spans s ON s.series = p.series AND p.complete BETWEEN s.frame AND s.end_frame
ANTI JOIN recorded r ON r.held = p.held AND p.complete BETWEEN r.frame AND r.end_frame;

INSERT INTO unrepeated
WITH
    kept AS MATERIALIZED (FROM recorded SEMI JOIN contradicted USING (series) WHERE NOT may_be_late),
    dropped AS MATERIALIZED (FROM replayed SEMI JOIN contradicted USING (series))
SELECT label.node_id, label.name, frame, end_frame
FROM (
    SELECT series, frame, frame AS end_frame
    FROM (SELECT series, frame FROM kept UNION ALL SELECT series, frame FROM dropped)
    GROUP BY series, frame HAVING count(*) = 1
    UNION ALL
    SELECT series, frame, end_frame FROM kept ANTI JOIN dropped USING (series)
)
JOIN (SELECT series, any_value(label) AS label FROM kept GROUP BY series) USING (series);

DELETE FROM {table} WHERE hash({key}) IN (FROM contradicted);
INSERT INTO {table}
SELECT * REPLACE (greatest(frame, {first}) AS frame, least(end_frame, {last}) AS end_frame) FROM run.{table}
WHERE frame <= {last} AND end_frame >= {first} AND hash({key}) IN (FROM contradicted);
