-- The gaps in the sampled state of a clip, in order. {clip} is the prefix of its tables.
SELECT frame, end_frame, unfilled, reason IN {fillable_gaps} AND unfilled IS NULL AS is_fillable FROM {clip}gaps
WHERE reason IN {sampling_gaps} AND end_frame >= (SELECT first_frame FROM {clip}clip)
ORDER BY frame
