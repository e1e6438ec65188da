-- The outcome of the query $sql as an assertion, if it gives one boolean column.
SELECT typeof(first(verdict)) = 'BOOLEAN' AS is_boolean, count(*) AS total,
    count(*) FILTER (verdict::VARCHAR IS DISTINCT FROM 'true') AS untrue
FROM query($sql) AS assertion(verdict)
