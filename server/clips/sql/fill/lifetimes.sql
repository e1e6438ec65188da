-- Gives {table}, which has a row for each {key}, the lifetimes that `run` has outside the frames {first} to {last}.
DELETE FROM {table} WHERE first_frame > {last} OR greatest(first_frame, last_frame + 1) < {first} OR {first} > {last};
UPDATE {table} SET first_frame = greatest(first_frame, {first}), last_frame = least(last_frame, {last})
WHERE first_frame < {first} OR last_frame > {last};

CREATE OR REPLACE TEMP TABLE outside AS
SELECT r.* REPLACE (
    CASE WHEN r.first_frame < {first} THEN r.first_frame ELSE coalesce(t.first_frame, r.first_frame) END AS first_frame,
    CASE WHEN r.last_frame > {last} THEN r.last_frame ELSE coalesce(t.last_frame, r.last_frame) END AS last_frame
)
FROM run.{table} r LEFT JOIN {table} t USING ({key})
WHERE r.first_frame < {first} OR r.last_frame > {last} OR t.first_frame IS NULL;
DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM outside);
INSERT INTO {table} FROM outside ORDER BY {key};
