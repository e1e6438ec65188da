-- A range query is this file, then the file of one condition, then results.sql. It tests the node or object at $path from
-- frame $from to $to. Each condition defines `matches(frame, distance, note)`, and may add `shown`, a list of the values that
-- follow the note.
WITH
    subject AS MATERIALIZED (SELECT node_id FROM nodes WHERE path = $path),
    poses AS MATERIALIZED (
        SELECT node_id, frame, end_frame, x, y, z, velocity.x AS vx, velocity.y AS vy, velocity.z AS vz
        FROM transforms WHERE node_id IN (FROM subject) AND frame <= $to AND end_frame >= $from - 1
    ),
    track AS MATERIALIZED (
        SELECT unnest(range(greatest(frame, $from), least(end_frame, $to) + 1)) AS frame, x, y, z, vx, vy, vz FROM poses
    ),
