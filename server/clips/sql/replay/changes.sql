-- How many changes of transforms, properties and members this clip and `other` hold after frame $from, up to frame $to.
SELECT count(*) FILTER (side = 0) AS was, count(*) FILTER (side = 1) AS now
FROM (
    SELECT 0 AS side, frame FROM transforms UNION ALL SELECT 1, frame FROM other.transforms
    UNION ALL SELECT 0, frame FROM node_properties UNION ALL SELECT 1, frame FROM other.node_properties
    UNION ALL SELECT 0, frame FROM members UNION ALL SELECT 1, frame FROM other.members
)
WHERE frame > $from AND frame <= $to
