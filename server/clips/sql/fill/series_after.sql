-- Adds the rows of {table} that `run` has after frame {last}. Its next complete frame is {complete}. Until then, a row
-- that the run began earlier may hold an older value than this clip has, so this clip's row lasts in its place.
UPDATE {table} SET end_frame = least(going_on.ended, {complete} - 1)
FROM (SELECT hash({key}) AS series, end_frame AS ended FROM run.{table} WHERE frame <= {last} AND end_frame > {last}) going_on
WHERE {complete} > {last} + 1 AND end_frame = {last} AND hash({key}) = series;

CREATE OR REPLACE TEMP TABLE seam AS
SELECT * REPLACE (CASE WHEN frame <= {last} THEN {complete} ELSE frame END AS frame), hash({compared}) AS held
FROM run.{table} WHERE frame <= {complete} AND (frame > {last} OR end_frame >= {complete});

UPDATE {table} SET end_frame = later.ended
FROM (SELECT held, frame AS began, end_frame AS ended FROM seam) later
WHERE end_frame >= {last} AND end_frame = began - 1 AND hash({compared}) = held;

INSERT INTO {table}
SELECT * EXCLUDE (held) FROM seam
ANTI JOIN (SELECT hash({compared}) AS held, end_frame FROM {table} WHERE end_frame > {last}) USING (held, end_frame)
UNION ALL
FROM run.{table} WHERE frame > {complete};
