    -- Matches the events of $kind that are named $name. An empty $name means any name. A contact counts for both nodes.
    matches AS (
        SELECT
            frame,
            NULL AS distance,
            CASE
                WHEN kind = 'signal' THEN concat_ws(' ', name, data)
                WHEN e.node_id IN (FROM subject) AND kind = 'area_enter' THEN 'entered by ' || coalesce(o.path, 'an unrecorded node')
                WHEN e.node_id IN (FROM subject) THEN coalesce(o.path, 'an unrecorded node')
                ELSE n.path
            END AS note
        FROM events e JOIN nodes n USING (node_id) LEFT JOIN nodes o ON o.node_id = e.other_id
        WHERE kind = $kind AND $name IN ('', name)
            AND (e.node_id IN (FROM subject) OR (kind <> 'signal' AND e.other_id IN (FROM subject)))
    )
