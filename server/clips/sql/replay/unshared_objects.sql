-- How many objects this clip has from frame $from to $to that its replay `other` did not recognise.
SELECT count(*) AS count FROM objects ANTI JOIN other.objects USING (object_id)
WHERE last_frame >= $from AND first_frame <= $to
