-- The history of the bodies $a and $b up to frame $frame: when they last touched and parted, how near
-- their boxes came, and the latest tick in which one went through the other.
WITH
    shared AS (
        SELECT frame, kind FROM events
        WHERE frame <= $frame AND (node_id = $a AND other_id = $b OR node_id = $b AND other_id = $a)
    ),
    gaps_between AS (
        SELECT
            greatest(a.frame, b.frame) AS frame,
            sqrt(
                greatest(abs(a.centre.x - b.centre.x) - a.reach.x - b.reach.x, 0) ** 2
                + greatest(abs(a.centre.y - b.centre.y) - a.reach.y - b.reach.y, 0) ** 2
                + greatest(abs(a.centre.z - b.centre.z) - a.reach.z - b.reach.z, 0) ** 2
            ) AS gap
        FROM (FROM shape_boxes() WHERE body_id = $a) a
        JOIN (FROM shape_boxes() WHERE body_id = $b) b ON a.frame <= b.end_frame AND b.frame <= a.end_frame
        WHERE greatest(a.frame, b.frame) <= $frame
    )
SELECT
    (SELECT first_frame FROM clip) AS first_frame,
    (SELECT max(frame) FROM shared WHERE kind IN ('collision', 'area_enter')) AS contact,
    (SELECT max(frame) FROM shared WHERE kind IN ('collision_end', 'area_exit')) AS parting,
    (SELECT {'frame': frame, 'gap': gap} FROM gaps_between ORDER BY gap, frame LIMIT 1) AS nearest,
    (
        SELECT {'frame': frame, 'path': path, 'other': other, 'amount': amount, 'extent': extent}
        FROM (FROM crossings($a, $b) UNION ALL FROM crossings($b, $a))
        WHERE frame <= $frame ORDER BY frame DESC LIMIT 1
    ) AS crossing
