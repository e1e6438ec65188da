-- Gives the ids inside the text of {table}.{column} their new values from `new_ids`. The regular expression {before}
-- matches what comes before an id, and the text is cut there.
UPDATE {table} SET {column} = rewritten.whole
FROM (
    WITH
        cut AS (
            SELECT rowid AS row_id, string_split(regexp_replace({column}::VARCHAR, '((?:{before})#)', '\1' || chr(1), 'g'), chr(1)) AS parts
            FROM {table} WHERE contains({column}::VARCHAR, '#')
        ),
        parts AS (
            SELECT *, regexp_extract(part, '^\d+') AS id
            FROM (SELECT row_id, unnest(parts) AS part, generate_subscripts(parts, 1) AS place FROM cut)
        ),
        changed AS (SELECT parts.*, becomes FROM parts LEFT JOIN new_ids ON id = was::VARCHAR)
    SELECT row_id, string_agg(coalesce(becomes::VARCHAR, id) || substr(part, length(id) + 1), '' ORDER BY place) AS whole
    FROM changed WHERE row_id IN (SELECT row_id FROM changed WHERE becomes IS NOT NULL)
    GROUP BY row_id
) rewritten
WHERE {table}.rowid = rewritten.row_id;
