-- How many changes of transforms and properties this clip holds after frame $from, up to frame $to.
SELECT count(*) AS count
FROM (SELECT frame FROM transforms UNION ALL SELECT frame FROM properties)
WHERE frame > $from AND frame <= $to
