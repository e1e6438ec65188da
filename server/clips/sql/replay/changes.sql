-- How many changes of transforms, properties and members this clip or `other` holds after frame $from, up to frame $to.
SELECT greatest(count(*) FILTER (side = 0), count(*) FILTER (side = 1)) AS count
FROM (
    SELECT 0 AS side, frame FROM transforms UNION ALL SELECT 1, frame FROM other.transforms
    UNION ALL SELECT 0, frame FROM node_properties UNION ALL SELECT 1, frame FROM other.node_properties
    UNION ALL SELECT 0, frame FROM members UNION ALL SELECT 1, frame FROM other.members
)
WHERE frame > $from AND frame <= $to
