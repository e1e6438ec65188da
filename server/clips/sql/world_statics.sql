-- The static variables at frame $to.
SELECT source AS script, name, value
FROM states
WHERE kind = 'static' AND $to BETWEEN frame AND end_frame
