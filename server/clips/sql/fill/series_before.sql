-- Adds the rows of {table} that `run` has before frame {first}. A row that goes on in that frame is lengthened.
UPDATE {table} SET frame = earlier.began
FROM (SELECT hash({compared}) AS held, frame AS began FROM run.{table} WHERE frame < {first} AND end_frame >= {first} - 1) earlier
WHERE frame = {first} AND hash({compared}) = held;

INSERT INTO {table}
SELECT * REPLACE (least(end_frame, {first} - 1) AS end_frame) FROM run.{table}
WHERE frame < {first} AND (end_frame < {first} - 1 OR hash({compared}) NOT IN (SELECT hash({compared}) FROM {table} WHERE frame < {first}));
