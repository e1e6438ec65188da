-- The lines of census.gd for each frame.
WITH
    scripted AS (SELECT object_id, instance_id FROM objects WHERE len(variables) > 0 OR script IS NOT NULL),
    lines AS (
        SELECT h.frame, h.end_frame, concat(n.instance_id, o.instance_id, ' ', h.name, ' -> ', held.instance_id) AS line
        FROM holders h JOIN (SELECT DISTINCT * FROM scripted) held USING (object_id)
        LEFT JOIN nodes n USING (node_id) LEFT JOIN (SELECT DISTINCT * FROM scripted) o ON o.object_id = h.holder_id
        WHERE h.script IS NULL
        UNION ALL
        SELECT frame, end_frame, concat(instance_id, ' ', name, ' = ', coalesce(text, number::BIGINT::VARCHAR))
        FROM members JOIN (SELECT DISTINCT * FROM scripted) USING (object_id)
        WHERE value_type IN ('int', 'bool', 'String')
    )
SELECT f.frame, md5(string_agg(line, '|' ORDER BY line)), md5(string_agg(without_ids, '|' ORDER BY without_ids))
FROM frames f JOIN (SELECT *, regexp_replace(line, '-?\d{9,}', '', 'g') AS without_ids FROM lines) l ON f.frame BETWEEN l.frame AND l.end_frame
GROUP BY f.frame ORDER BY f.frame
