    -- Matches the events of $kind that are named $name. An empty $name means any name. A contact counts for both nodes.
    matches AS (
        SELECT
            frame,
            NULL AS distance,
            CASE
                WHEN kind = 'signal' THEN name
                WHEN e.node_id IN (FROM subject) AND kind = 'area_enter' THEN 'entered by ' || coalesce(o.path, 'an unrecorded node')
                WHEN e.node_id IN (FROM subject) THEN coalesce(o.path, 'an unrecorded node')
                ELSE n.path
            END AS note,
            CASE WHEN kind = 'signal' AND data IS NOT NULL THEN to_json([data]) END AS shown
        FROM events e LEFT JOIN nodes n USING (node_id) LEFT JOIN nodes o ON o.node_id = e.other_id
        WHERE kind = $kind AND $name IN ('', name)
            AND (e.node_id IN (FROM subject) OR '#' || e.object_id = $path OR kind <> 'signal' AND e.node_id IS NOT NULL AND e.other_id IN (FROM subject))
    )
