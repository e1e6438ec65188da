-- Generated from schema/ by `cargo xtask codegen`.

CREATE TABLE clip (
    "format_version" INTEGER,
    "clip_id" VARCHAR,
    "name" VARCHAR,
    "scene" VARCHAR,
    "godot_version" VARCHAR,
    "tick_rate" INTEGER,
    "seed" BIGINT,
    "first_frame" INTEGER,
    "last_frame" INTEGER,
    "created_at" TIMESTAMP,
    "reason" VARCHAR,
    "tier" VARCHAR,
    "game_id" VARCHAR,
    "dimensions" INTEGER,
    "args" VARCHAR[],
    "headless" BOOLEAN,
    "fixed_step" BOOLEAN,
    "screen_width" FLOAT,
    "screen_height" FLOAT,
    "definitions" VARCHAR,
    "fps" INTEGER,
    "window_width" INTEGER,
    "window_height" INTEGER,
    "code" VARCHAR,
    "saved_data" VARCHAR,
    "reseeds_from_global" BOOLEAN,
    "scripts_adapted" BOOLEAN,
    "replay_doubts" VARCHAR[],
    "sampled_from" INTEGER,
    "mode" VARCHAR
);
COMMENT ON TABLE clip IS 'One row that describes the clip.';
COMMENT ON COLUMN clip."format_version" IS 'The layout of the file, which tells a later Theatre how to read it.';
COMMENT ON COLUMN clip."clip_id" IS 'The id that tools know it by.';
COMMENT ON COLUMN clip."name" IS 'The label that it was kept under.';
COMMENT ON COLUMN clip."scene" IS 'The scene that the game started with.';
COMMENT ON COLUMN clip."godot_version" IS 'The version of the engine that ran the game.';
COMMENT ON COLUMN clip."tick_rate" IS 'Physics ticks a second.';
COMMENT ON COLUMN clip."seed" IS 'What the global random generator was seeded with.';
COMMENT ON COLUMN clip."first_frame" IS 'The first frame that it has the state of. Only `inputs` reach back further.';
COMMENT ON COLUMN clip."last_frame" IS 'The last frame that it has the state of.';
COMMENT ON COLUMN clip."created_at" IS 'In UTC.';
COMMENT ON COLUMN clip."reason" IS 'Why it was kept: save, marker, error, crash, exit, recording or replay; live for the ring.';
COMMENT ON COLUMN clip."tier" IS 'deliberate if someone asked for it, else system. Only system clips are deleted to make room.';
COMMENT ON COLUMN clip."game_id" IS 'The run that it is from.';
COMMENT ON COLUMN clip."dimensions" IS '2 or 3, whichever most of its spatial nodes have.';
COMMENT ON COLUMN clip."args" IS 'The game''s user arguments.';
COMMENT ON COLUMN clip."headless" IS 'Whether the game ran with no window.';
COMMENT ON COLUMN clip."fixed_step" IS 'Whether each process frame was exactly one tick.';
COMMENT ON COLUMN clip."screen_width" IS 'The width of the root viewport in pixels, by the project''s settings.';
COMMENT ON COLUMN clip."screen_height" IS 'The height that goes with that width.';
COMMENT ON COLUMN clip."definitions" IS 'A digest of the tables, views and macros that the file carries. Null before format 2.';
COMMENT ON COLUMN clip."fps" IS 'Process frames a second, each with the same `delta`. Null if they followed the real clock, and before format 3.';
COMMENT ON COLUMN clip."window_width" IS 'The width of the window at the start, in pixels. Null before format 3.';
COMMENT ON COLUMN clip."window_height" IS 'The height that goes with that width.';
COMMENT ON COLUMN clip."code" IS 'The digest under which `.theatre/store` has the scripts and scenes that ran. Null if they were not kept.';
COMMENT ON COLUMN clip."saved_data" IS 'The digest under which the store has `user://` as the run found it.';
COMMENT ON COLUMN clip."reseeds_from_global" IS 'Whether `randomize()` took its seeds from the global generator. It is false only for a person''s game in format 3.';
COMMENT ON COLUMN clip."scripts_adapted" IS 'Whether the clock, the mouse and the like reached its scripts through Theatre, and so are in `tape`.';
COMMENT ON COLUMN clip."replay_doubts" IS 'What was known at the start that may keep the run from replaying exactly.';
COMMENT ON COLUMN clip."sampled_from" IS 'The first frame of the run that was sampled. A replay skips those that nobody asked about.';
COMMENT ON COLUMN clip."mode" IS 'What the game ran for: play if a person or an agent played it, else replay, scenario or terrain. Null before format 4.';

CREATE TABLE frames (
    "frame" INTEGER,
    "time_ms" DOUBLE,
    "wall_ms" DOUBLE,
    "tick_ms" FLOAT,
    "sample_ms" FLOAT,
    "process_ms" FLOAT,
    "physics_ms" FLOAT,
    "fps" FLOAT,
    "node_count" INTEGER,
    "orphan_count" INTEGER,
    "object_count" INTEGER,
    "draw_calls" INTEGER,
    "memory_bytes" BIGINT,
    "paused" BOOLEAN,
    "time_scale" FLOAT
);
COMMENT ON TABLE frames IS 'A row for each physics tick. A frame''s state is the state after that tick.';
COMMENT ON COLUMN frames."frame" IS 'The count of physics ticks since the game started.';
COMMENT ON COLUMN frames."time_ms" IS 'Game time: the sum of the ticks so far, each at the tick rate that it had.';
COMMENT ON COLUMN frames."wall_ms" IS 'Real time since the game started.';
COMMENT ON COLUMN frames."tick_ms" IS 'Real time since the tick before, less the time spent frozen or waiting for Theatre''s pacing.';
COMMENT ON COLUMN frames."sample_ms" IS 'What recording this tick cost the main thread.';
COMMENT ON COLUMN frames."process_ms" IS 'Real time in `_process` and its timers and tweens since the row before, without drawing.';
COMMENT ON COLUMN frames."physics_ms" IS 'Real time in physics and `_physics_process` since the row before.';
COMMENT ON COLUMN frames."fps" IS 'The engine''s monitor: frames drawn in the last second.';
COMMENT ON COLUMN frames."node_count" IS 'The engine''s monitor: nodes in the tree, recorded or not.';
COMMENT ON COLUMN frames."orphan_count" IS 'The engine''s monitor: nodes outside the tree that have not been freed.';
COMMENT ON COLUMN frames."object_count" IS 'The engine''s monitor: all objects, nodes and resources among them.';
COMMENT ON COLUMN frames."draw_calls" IS 'The engine''s monitor: draw calls of the last drawn frame; 0 if headless.';
COMMENT ON COLUMN frames."memory_bytes" IS 'The engine''s monitor of static memory.';
COMMENT ON COLUMN frames."paused" IS 'Whether the game had paused its scene tree.';
COMMENT ON COLUMN frames."time_scale" IS '`Engine.time_scale`. Null before format 3.';

CREATE TABLE nodes (
    "node_id" INTEGER,
    "path" VARCHAR,
    "class" VARCHAR,
    "script" VARCHAR,
    "parent_id" INTEGER,
    "groups" VARCHAR[],
    "first_frame" INTEGER,
    "last_frame" INTEGER,
    "instance_id" BIGINT,
    "dimensions" INTEGER,
    "inherits" VARCHAR[],
    "scene" VARCHAR,
    "variables" VARCHAR[],
    "recorded_signals" VARCHAR[],
    "scene_root_name" VARCHAR,
    "has_unique_name" BOOLEAN,
    "enumerations" JSON
);
COMMENT ON TABLE nodes IS 'A row for each period that a node spent at one path. Renaming or reparenting it starts another row.';
COMMENT ON COLUMN nodes."node_id" IS 'The id by which the other tables refer to this row.';
COMMENT ON COLUMN nodes."path" IS 'Relative to the current scene, whose root is "."; from /root for a node outside it.';
COMMENT ON COLUMN nodes."class" IS 'Its engine class.';
COMMENT ON COLUMN nodes."script" IS 'The script''s file, if it has one.';
COMMENT ON COLUMN nodes."parent_id" IS 'The `node_id` of its parent; null at the top.';
COMMENT ON COLUMN nodes."groups" IS 'The groups that it is in, as last seen.';
COMMENT ON COLUMN nodes."first_frame" IS 'The first frame of the clip whose state has it.';
COMMENT ON COLUMN nodes."last_frame" IS 'The last frame whose state has it. A node that came and went within one tick has first_frame - 1.';
COMMENT ON COLUMN nodes."instance_id" IS 'Godot''s id of the object, which is the same in all of its rows.';
COMMENT ON COLUMN nodes."dimensions" IS '3 for a Node3D, 2 for a Node2D or Control, and 0 for a node with no position.';
COMMENT ON COLUMN nodes."inherits" IS 'Its class_names, its class and their ancestors.';
COMMENT ON COLUMN nodes."scene" IS 'The scene that it is the root of, if any.';
COMMENT ON COLUMN nodes."variables" IS 'The names in `properties` that are its script''s variables; any other is the engine''s.';
COMMENT ON COLUMN nodes."recorded_signals" IS 'The signals that `events` would have if it emitted them. Null before format 2.';
COMMENT ON COLUMN nodes."scene_root_name" IS 'The node''s name, if its path is ".". Null before format 2.';
COMMENT ON COLUMN nodes."has_unique_name" IS 'Whether its scene can refer to it as %Name. Null before format 2.';
COMMENT ON COLUMN nodes."enumerations" IS 'For each variable that is an enum or flags: its `property`, its `names` and their `values`, and `is_flags`. Null for none.';

CREATE TABLE transforms (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "node_id" INTEGER,
    "x" FLOAT,
    "y" FLOAT,
    "z" FLOAT,
    "rotation" STRUCT(x FLOAT, y FLOAT, z FLOAT),
    "scale" STRUCT(x FLOAT, y FLOAT, z FLOAT),
    "velocity" STRUCT(x FLOAT, y FLOAT, z FLOAT),
    "visible" BOOLEAN
);
COMMENT ON TABLE transforms IS 'Global transforms, a row for each change. 2D rows have z = 0.';
COMMENT ON COLUMN transforms."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN transforms."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN transforms."node_id" IS 'The node, in `nodes`.';
COMMENT ON COLUMN transforms."x" IS 'Its position: to the right, in pixels in 2D.';
COMMENT ON COLUMN transforms."y" IS 'Up in 3D, and down in 2D.';
COMMENT ON COLUMN transforms."z" IS 'Towards the viewer in 3D.';
COMMENT ON COLUMN transforms."rotation" IS 'Euler angles in degrees, in Godot''s YXZ order. A 2D angle is z.';
COMMENT ON COLUMN transforms."scale" IS 'Its global scale on each axis.';
COMMENT ON COLUMN transforms."velocity" IS 'A physics body''s own velocity; for any other node, its movement since the sample before, per second. Over a wrap or a teleport it keeps the value before.';
COMMENT ON COLUMN transforms."visible" IS 'Whether it is visible in the tree.';

CREATE TABLE properties (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "node_id" INTEGER,
    "name" VARCHAR,
    "number" DOUBLE,
    "text" VARCHAR,
    "json" JSON,
    "value_type" VARCHAR
);
COMMENT ON TABLE properties IS 'Script variables and chosen engine properties, a row for each change. All three values are null for null.';
COMMENT ON COLUMN properties."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN properties."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN properties."node_id" IS 'The node, in `nodes`.';
COMMENT ON COLUMN properties."name" IS 'The variable or property.';
COMMENT ON COLUMN properties."number" IS 'An int, a float, or a bool as 0 or 1.';
COMMENT ON COLUMN properties."text" IS 'A string, a bool as true or false, a node''s path or a resource''s file.';
COMMENT ON COLUMN properties."json" IS 'A vector, colour, array or dictionary; a bool; an int too large for `number` to hold exactly.';
COMMENT ON COLUMN properties."value_type" IS 'bool, int, float, String, Array, Dictionary, a type such as Vector2, or an object''s class. Null for null, and before format 2.';

CREATE TABLE events (
    "frame" INTEGER,
    "kind" VARCHAR,
    "node_id" INTEGER,
    "name" VARCHAR,
    "other_id" INTEGER,
    "data" JSON,
    "listeners" INTEGER
);
COMMENT ON TABLE events IS 'What happened during a frame, in order.';
COMMENT ON COLUMN events."frame" IS 'The frame in which it happened.';
COMMENT ON COLUMN events."kind" IS 'signal, collision, collision_end, area_enter, area_exit, node_added, node_removed, node_renamed, node_reparented or scene_changed.';
COMMENT ON COLUMN events."node_id" IS 'The node that it happened to, in `nodes`.';
COMMENT ON COLUMN events."name" IS 'The signal''s name, or the path that a node event concerns.';
COMMENT ON COLUMN events."other_id" IS 'The other node of a contact, the first node among a signal''s arguments, or a moved node''s former row.';
COMMENT ON COLUMN events."data" IS 'A signal''s arguments; a contact''s position and normal.';
COMMENT ON COLUMN events."listeners" IS 'How many connections the signal had, one-shot ones and `await` aside. Null past a tick''s first 64 signals, and before format 3.';

CREATE TABLE states (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "kind" VARCHAR,
    "node_id" INTEGER,
    "other_id" INTEGER,
    "object_id" BIGINT,
    "source" VARCHAR,
    "name" VARCHAR,
    "value" JSON
);
COMMENT ON TABLE states IS 'What lasts for a range of frames and is not a property of a node. Each kind has a view with named columns.';
COMMENT ON COLUMN states."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN states."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN states."kind" IS 'held, static, group, connection, timer, tween, sound, bus, current or cells.';
COMMENT ON COLUMN states."node_id" IS 'The node that it concerns, in `nodes`.';
COMMENT ON COLUMN states."other_id" IS 'The node that a connection leads to.';
COMMENT ON COLUMN states."object_id" IS 'The instance id of a held object, a timer, a tween, or one playing of a sound.';
COMMENT ON COLUMN states."source" IS 'Where it is from: a resource''s file, a static variable''s script, or the line that made a timer or tween.';
COMMENT ON COLUMN states."name" IS 'The variable, group, signal, bus or role.';
COMMENT ON COLUMN states."value" IS 'The details, which depend on the kind.';

CREATE TABLE inputs (
    "frame" INTEGER,
    "kind" VARCHAR,
    "name" VARCHAR,
    "pressed" BOOLEAN,
    "actions" VARCHAR[],
    "x" FLOAT,
    "y" FLOAT,
    "data" BLOB,
    "sequence" INTEGER,
    "strength" FLOAT,
    "process_frame" INTEGER,
    "queued" BOOLEAN
);
COMMENT ON TABLE inputs IS 'Input events and an agent''s actions, from the start of the run.';
COMMENT ON COLUMN inputs."frame" IS 'The first frame that it acts on.';
COMMENT ON COLUMN inputs."kind" IS 'key, key_repeat, text, mouse_button, mouse_motion, action, joy_button, joy_axis, touch or other; agent for an agent''s action; secret for a key that went to a secret field, and for a paste.';
COMMENT ON COLUMN inputs."name" IS 'The key, button or action.';
COMMENT ON COLUMN inputs."pressed" IS 'True for a press; false for a release, and for what is not pressed at all.';
COMMENT ON COLUMN inputs."actions" IS 'The input actions that it matches.';
COMMENT ON COLUMN inputs."x" IS 'A pointer''s distance from the left of the viewport.';
COMMENT ON COLUMN inputs."y" IS 'Its distance from the top.';
COMMENT ON COLUMN inputs."data" IS 'For a replay: the event in Godot''s text format, or the agent''s encoded request. Empty if the game made it, and `<secret>` if only `.theatre/store` has it.';
COMMENT ON COLUMN inputs."sequence" IS 'Its place in the order of the run''s inputs and `tape`.';
COMMENT ON COLUMN inputs."strength" IS 'An action''s strength, or an axis''s value.';
COMMENT ON COLUMN inputs."process_frame" IS 'The process frame before which it came, counted from 1. Null before format 3.';
COMMENT ON COLUMN inputs."queued" IS 'Whether it went through the engine''s queue, as a device''s events do. Null before format 3.';

CREATE TABLE tape (
    "frame" INTEGER,
    "process_frame" INTEGER,
    "data" BLOB,
    "sequence" INTEGER
);
COMMENT ON TABLE tape IS 'What the run took from outside besides input, from its start: clocks, the mouse and the ends of sounds. Only a replay reads it.';
COMMENT ON COLUMN tape."frame" IS 'The first frame that it acts on.';
COMMENT ON COLUMN tape."process_frame" IS 'The process frame that it is from; 0 is before the first.';
COMMENT ON COLUMN tape."data" IS 'An encoded `TapeEntry`, or `<secret>` if only `.theatre/store` has it.';
COMMENT ON COLUMN tape."sequence" IS 'Its place in the order of the run''s `inputs` and tape.';

CREATE TABLE logs (
    "frame" INTEGER,
    "level" VARCHAR,
    "message" VARCHAR,
    "file" VARCHAR,
    "line" INTEGER,
    "stack" VARCHAR[],
    "count" INTEGER
);
COMMENT ON TABLE logs IS 'Prints, warnings and errors.';
COMMENT ON COLUMN logs."frame" IS 'When it was logged. What comes after the last tick has the next frame''s number.';
COMMENT ON COLUMN logs."level" IS 'info, warning or error.';
COMMENT ON COLUMN logs."message" IS 'The text that was logged.';
COMMENT ON COLUMN logs."file" IS 'The script or engine source that logged it, where the engine says.';
COMMENT ON COLUMN logs."line" IS 'The line in `file`.';
COMMENT ON COLUMN logs."stack" IS 'The script''s calls, innermost first.';
COMMENT ON COLUMN logs."count" IS 'How many times in a row it was logged in this frame.';

CREATE TABLE markers (
    "frame" INTEGER,
    "source" VARCHAR,
    "label" VARCHAR,
    "tier" VARCHAR
);
COMMENT ON TABLE markers IS 'The moments that a person, an agent or the game marked.';
COMMENT ON COLUMN markers."frame" IS 'The frame that was marked.';
COMMENT ON COLUMN markers."source" IS 'human, agent, code or system.';
COMMENT ON COLUMN markers."label" IS 'The text that the marker was given.';
COMMENT ON COLUMN markers."tier" IS 'deliberate, system or silent.';

CREATE TABLE screenshots (
    "frame" INTEGER,
    "width" INTEGER,
    "height" INTEGER,
    "jpeg" BLOB
);
COMMENT ON TABLE screenshots IS 'Small pictures of the window.';
COMMENT ON COLUMN screenshots."frame" IS 'The frame at which it was taken.';
COMMENT ON COLUMN screenshots."width" IS 'In pixels.';
COMMENT ON COLUMN screenshots."height" IS 'In pixels.';
COMMENT ON COLUMN screenshots."jpeg" IS 'The bytes of the picture''s file.';

CREATE TABLE gaps (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "reason" VARCHAR,
    "active_stride" INTEGER,
    "quiet_stride" INTEGER,
    "count" INTEGER
);
COMMENT ON TABLE gaps IS 'Ranges of frames in which something was not recorded in full.';
COMMENT ON COLUMN gaps."frame" IS 'The gap''s first frame.';
COMMENT ON COLUMN gaps."end_frame" IS 'Its last frame.';
COMMENT ON COLUMN gaps."reason" IS 'budget, interval, events, logs, inputs, overrun or lost.';
COMMENT ON COLUMN gaps."active_stride" IS 'The most frames that a moving node went unsampled, plus one.';
COMMENT ON COLUMN gaps."quiet_stride" IS 'The same for a node that had not changed lately or, in an interval, for properties.';
COMMENT ON COLUMN gaps."count" IS 'How many records were dropped.';
