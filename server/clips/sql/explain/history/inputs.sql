-- The clip's latest presses and releases up to frame $frame, in order.
FROM (
    SELECT frame, sequence, kind, name, pressed, actions FROM inputs
    WHERE kind IN ('key', 'mouse_button', 'action', 'joy_button', 'joy_axis') AND frame BETWEEN (SELECT first_frame FROM clip) AND $frame
    ORDER BY sequence DESC LIMIT 2000
)
ORDER BY sequence
