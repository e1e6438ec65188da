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
    "mode" VARCHAR,
    "replay_difference" VARCHAR,
    "object_ids_from" VARCHAR,
    "first_own_object_id" INTEGER
);
COMMENT ON TABLE clip IS 'One row that describes the clip.';
COMMENT ON COLUMN clip."format_version" IS 'The version of the file''s format, which tells a later Theatre how to read it.';
COMMENT ON COLUMN clip."clip_id" IS 'The id by which tools refer to the clip.';
COMMENT ON COLUMN clip."name" IS 'The clip''s label.';
COMMENT ON COLUMN clip."scene" IS 'The scene that the game started with.';
COMMENT ON COLUMN clip."godot_version" IS 'The version of the engine that ran the game.';
COMMENT ON COLUMN clip."tick_rate" IS 'The number of physics ticks per second.';
COMMENT ON COLUMN clip."seed" IS 'The seed of the global random generator.';
COMMENT ON COLUMN clip."first_frame" IS 'The first frame whose state the clip holds. Only `inputs`, `tape` and `checksums` go back further.';
COMMENT ON COLUMN clip."last_frame" IS 'The last frame whose state the clip holds.';
COMMENT ON COLUMN clip."created_at" IS 'When the clip was created, in UTC.';
COMMENT ON COLUMN clip."reason" IS 'Why the clip was kept: save, marker, error, crash, exit, recording or replay. It is live for the ring buffer of a running game.';
COMMENT ON COLUMN clip."tier" IS 'The tier is deliberate if someone asked for the clip, and otherwise system. Only system clips are deleted to make room.';
COMMENT ON COLUMN clip."game_id" IS 'The id of the game that was recorded.';
COMMENT ON COLUMN clip."dimensions" IS 'Whether the game is 2D or 3D: 2 or 3, whichever most of the clip''s spatial nodes are.';
COMMENT ON COLUMN clip."args" IS 'The game''s user arguments.';
COMMENT ON COLUMN clip."headless" IS 'Whether the game ran with no window.';
COMMENT ON COLUMN clip."fixed_step" IS 'Whether `fps` was the tick rate, so that a process frame of the usual length was exactly one tick.';
COMMENT ON COLUMN clip."screen_width" IS 'The width of the root viewport in pixels, by the project''s settings.';
COMMENT ON COLUMN clip."screen_height" IS 'The height of the root viewport in pixels, by the project''s settings.';
COMMENT ON COLUMN clip."definitions" IS 'A digest of the tables, views and macros that the file carries. Null before format 2.';
COMMENT ON COLUMN clip."fps" IS 'The usual number of process frames per second. `tape` has the frames of other lengths. Null if the lengths were not recorded, and before format 3.';
COMMENT ON COLUMN clip."window_width" IS 'The width of the window at the start, in pixels. Null before format 3.';
COMMENT ON COLUMN clip."window_height" IS 'The height of the window at the start, in pixels. Null before format 3.';
COMMENT ON COLUMN clip."code" IS 'The digest under which `.theatre/store` has the scripts and scenes that ran. Null if they were not kept.';
COMMENT ON COLUMN clip."saved_data" IS 'The digest under which `.theatre/store` has the contents of `user://` at the start of the run.';
COMMENT ON COLUMN clip."reseeds_from_global" IS 'Whether `randomize()` took its seeds from the global generator. It is false only for a person''s game in format 3.';
COMMENT ON COLUMN clip."scripts_adapted" IS 'Whether Theatre rewrote the scripts so that what they read from the clock, the mouse and the like is recorded in `tape`.';
COMMENT ON COLUMN clip."replay_doubts" IS 'The reasons, known at the start of the run, why it may not replay exactly.';
COMMENT ON COLUMN clip."sampled_from" IS 'The first frame of the run whose state was recorded. A replay does not record the frames before those that it was asked about.';
COMMENT ON COLUMN clip."mode" IS 'What the game ran for: play if a person or an agent played it, else replay, scenario or terrain. Null before format 4.';
COMMENT ON COLUMN clip."replay_difference" IS 'How the replay that was to fill the gaps differed from the run. Null if none did.';
COMMENT ON COLUMN clip."object_ids_from" IS 'In a replay, the clip whose objects it recognised and gave the same ids.';
COMMENT ON COLUMN clip."first_own_object_id" IS 'In such a replay, the first id that it gave to an object that it had not recognised.';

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
COMMENT ON COLUMN frames."sample_ms" IS 'The time that the main thread spent recording this tick.';
COMMENT ON COLUMN frames."process_ms" IS 'Real time in `_process` and its timers and tweens since the row before, without drawing.';
COMMENT ON COLUMN frames."physics_ms" IS 'Real time in physics and `_physics_process` since the row before.';
COMMENT ON COLUMN frames."fps" IS 'The number of frames drawn in the last second, from the engine''s monitor.';
COMMENT ON COLUMN frames."node_count" IS 'The number of nodes in the tree, recorded or not, from the engine''s monitor.';
COMMENT ON COLUMN frames."orphan_count" IS 'The number of nodes outside the tree that have not been freed, from the engine''s monitor.';
COMMENT ON COLUMN frames."object_count" IS 'The number of objects, including nodes and resources, from the engine''s monitor.';
COMMENT ON COLUMN frames."draw_calls" IS 'The number of draw calls in the last drawn frame, from the engine''s monitor. It is 0 in a headless game.';
COMMENT ON COLUMN frames."memory_bytes" IS 'The static memory in use, from the engine''s monitor.';
COMMENT ON COLUMN frames."paused" IS 'Whether the game had paused its scene tree.';
COMMENT ON COLUMN frames."time_scale" IS 'The value of `Engine.time_scale`. Null before format 3.';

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
COMMENT ON COLUMN nodes."path" IS 'The node''s path, relative to the current scene, whose root is ".". It starts with /root for a node outside that scene.';
COMMENT ON COLUMN nodes."class" IS 'The node''s engine class.';
COMMENT ON COLUMN nodes."script" IS 'The file of the node''s script, if it has one.';
COMMENT ON COLUMN nodes."parent_id" IS 'The `node_id` of the node''s parent. Null for a node at the top of the recorded tree.';
COMMENT ON COLUMN nodes."groups" IS 'The groups that the node was in when it was last sampled.';
COMMENT ON COLUMN nodes."first_frame" IS 'The first frame of the clip in which the node exists.';
COMMENT ON COLUMN nodes."last_frame" IS 'The last frame in which the node exists. For a node that was added and removed within one tick, it is first_frame - 1.';
COMMENT ON COLUMN nodes."instance_id" IS 'Godot''s instance id, which is the same in all rows of one node.';
COMMENT ON COLUMN nodes."dimensions" IS '3 for a Node3D, 2 for a Node2D or Control, and 0 for a node with no position.';
COMMENT ON COLUMN nodes."inherits" IS 'The `class_name`s of the node''s scripts, its engine class, and the classes that those inherit from.';
COMMENT ON COLUMN nodes."scene" IS 'The scene file that the node is the root of, if any.';
COMMENT ON COLUMN nodes."variables" IS 'The names in `properties` that are variables of the node''s script. The other names are engine properties.';
COMMENT ON COLUMN nodes."recorded_signals" IS 'The node''s signals that are recorded in `events` when they are emitted. Null before format 2.';
COMMENT ON COLUMN nodes."scene_root_name" IS 'The node''s name, if its path is ".". Null before format 2.';
COMMENT ON COLUMN nodes."has_unique_name" IS 'Whether the node''s scene can refer to it as %Name. Null before format 2.';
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
COMMENT ON COLUMN transforms."node_id" IS 'The node, as its id in `nodes`.';
COMMENT ON COLUMN transforms."x" IS 'The global position along X, which points right. It is in pixels in 2D.';
COMMENT ON COLUMN transforms."y" IS 'The global position along Y, which points up in 3D and down in 2D.';
COMMENT ON COLUMN transforms."z" IS 'The global position along Z, which points towards the viewer in 3D.';
COMMENT ON COLUMN transforms."rotation" IS 'Euler angles in degrees, in Godot''s YXZ order. A 2D angle is z.';
COMMENT ON COLUMN transforms."scale" IS 'The node''s global scale on each axis.';
COMMENT ON COLUMN transforms."velocity" IS 'A physics body''s own velocity. For any other node, it is the movement per second since the previous sample. When a node teleports or wraps around the screen, the previous value is kept.';
COMMENT ON COLUMN transforms."visible" IS 'Whether the node is visible in the tree.';

CREATE TABLE node_properties (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "node_id" INTEGER,
    "name" VARCHAR,
    "number" DOUBLE,
    "text" VARCHAR,
    "json" JSON,
    "value_type" VARCHAR
);
COMMENT ON TABLE node_properties IS 'Script variables and chosen engine properties, with a row for each change. For a null value, `number`, `text` and `json` are all null. `node_properties` holds the nodes'' own rows. The view `properties` adds the members of each object in `object_paths`, with names such as `stats:health`.';
COMMENT ON COLUMN node_properties."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN node_properties."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN node_properties."node_id" IS 'The node, as its id in `nodes`.';
COMMENT ON COLUMN node_properties."name" IS 'The name of the variable or property.';
COMMENT ON COLUMN node_properties."number" IS 'The value, if it is an int or a float. A bool is 0 or 1.';
COMMENT ON COLUMN node_properties."text" IS 'The value, if it is a string. A bool is true or false, a node is its path, a resource is its file, and any other object is its id, such as #12.';
COMMENT ON COLUMN node_properties."json" IS 'The value, if it is a vector, a colour, an array, a dictionary, an object in `objects`, a bool, or an int too large for `number` to hold exactly.';
COMMENT ON COLUMN node_properties."value_type" IS 'The value''s type: bool, int, float, String, Array, Dictionary, a type such as Vector2, or an object''s class. Null for a null value, and before format 2.';

CREATE TABLE objects (
    "object_id" INTEGER,
    "class" VARCHAR,
    "script" VARCHAR,
    "inherits" VARCHAR[],
    "resource_path" VARCHAR,
    "first_frame" INTEGER,
    "last_frame" INTEGER,
    "instance_id" BIGINT,
    "variables" VARCHAR[],
    "recorded_signals" VARCHAR[],
    "enumerations" JSON
);
COMMENT ON TABLE objects IS 'A row for each recorded object that is not a node.';
COMMENT ON COLUMN objects."object_id" IS 'The number that tools print as `#12`, by which the other tables refer to the object.';
COMMENT ON COLUMN objects."class" IS 'The object''s class.';
COMMENT ON COLUMN objects."script" IS 'The file of the object''s script, if it has one.';
COMMENT ON COLUMN objects."inherits" IS 'The `class_name`s of the object''s scripts, its engine class, and the classes that those inherit from.';
COMMENT ON COLUMN objects."resource_path" IS 'The file of a resource that has one.';
COMMENT ON COLUMN objects."first_frame" IS 'The first frame of the clip in which the object was recorded.';
COMMENT ON COLUMN objects."last_frame" IS 'The last frame before the object was freed, or before everything recorded had let go of it.';
COMMENT ON COLUMN objects."instance_id" IS 'Godot''s instance id.';
COMMENT ON COLUMN objects."variables" IS 'The names in `members` that are variables of the object''s script.';
COMMENT ON COLUMN objects."recorded_signals" IS 'The object''s signals that are recorded in `events` when they are emitted.';
COMMENT ON COLUMN objects."enumerations" IS 'The value names of the variables that are enums or flags, as in `nodes`.';

CREATE TABLE members (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "object_id" INTEGER,
    "name" VARCHAR,
    "number" DOUBLE,
    "text" VARCHAR,
    "json" JSON,
    "value_type" VARCHAR
);
COMMENT ON TABLE members IS 'The members of objects, with a row for each change.';
COMMENT ON COLUMN members."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN members."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN members."object_id" IS 'The object, as its id in `objects`.';
COMMENT ON COLUMN members."name" IS 'The member''s name.';
COMMENT ON COLUMN members."number" IS 'The value as a number, as in `properties`.';
COMMENT ON COLUMN members."text" IS 'The value as text, as in `properties`.';
COMMENT ON COLUMN members."json" IS 'The value as JSON, as in `properties`.';
COMMENT ON COLUMN members."value_type" IS 'The value''s type, as in `properties`.';

CREATE TABLE holders (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "object_id" INTEGER,
    "node_id" INTEGER,
    "holder_id" INTEGER,
    "script" VARCHAR,
    "name" VARCHAR
);
COMMENT ON TABLE holders IS 'A row for each period in which a variable, or an item of its containers, held one object.';
COMMENT ON COLUMN holders."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN holders."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN holders."object_id" IS 'The object that is held, as its id in `objects`.';
COMMENT ON COLUMN holders."node_id" IS 'The node that has the variable, if a node has it.';
COMMENT ON COLUMN holders."holder_id" IS 'The object that has the variable, if an object has it.';
COMMENT ON COLUMN holders."script" IS 'The script that has the variable, if it is a static variable.';
COMMENT ON COLUMN holders."name" IS 'The variable, followed by the indices and keys that lead to the object, such as `slots:3`.';

CREATE TABLE object_paths (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "object_id" INTEGER,
    "node_id" INTEGER,
    "script" VARCHAR,
    "name" VARCHAR,
    "depth" INTEGER,
    "is_shortest" BOOLEAN
);
COMMENT ON TABLE object_paths IS 'The paths from nodes and static variables to objects, which follow from `holders`. Every direct holder is listed, and a shortest path of up to 16 objects to each other object. Up to 20,000 longer paths are listed too. `history` follows any path, listed or not.';
COMMENT ON COLUMN object_paths."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN object_paths."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN object_paths."object_id" IS 'The object at which the path ends, as its id in `objects`.';
COMMENT ON COLUMN object_paths."node_id" IS 'The node at which the path starts, if it starts at a node.';
COMMENT ON COLUMN object_paths."script" IS 'The script at which the path starts, if it starts at a static variable.';
COMMENT ON COLUMN object_paths."name" IS 'The variables, indices and keys along the path, such as `bag:slots:3`.';
COMMENT ON COLUMN object_paths."depth" IS 'The number of objects on the path. It is 1 for a direct holder.';
COMMENT ON COLUMN object_paths."is_shortest" IS 'Whether this is the shortest path to the object in some of its frames. Of equally short paths, only one counts.';

CREATE TABLE events (
    "frame" INTEGER,
    "kind" VARCHAR,
    "node_id" INTEGER,
    "name" VARCHAR,
    "other_id" INTEGER,
    "data" JSON,
    "listeners" INTEGER,
    "object_id" INTEGER
);
COMMENT ON TABLE events IS 'What happened during a frame, in order.';
COMMENT ON COLUMN events."frame" IS 'The frame in which the event happened.';
COMMENT ON COLUMN events."kind" IS 'The kind of event: signal, collision, collision_end, area_enter, area_exit, node_added, node_removed, node_renamed, node_reparented or scene_changed.';
COMMENT ON COLUMN events."node_id" IS 'The node that the event happened to, as its id in `nodes`.';
COMMENT ON COLUMN events."name" IS 'The signal''s name, or the path that a node event concerns.';
COMMENT ON COLUMN events."other_id" IS 'The other node of a contact, or the first node among a signal''s arguments. For a renamed or reparented node, it is the node''s former row.';
COMMENT ON COLUMN events."data" IS 'A signal''s arguments, or a contact''s position and normal.';
COMMENT ON COLUMN events."listeners" IS 'How many connections the signal had, not counting one-shot connections and `await`. Null after a tick''s first 64 signals, and before format 3.';
COMMENT ON COLUMN events."object_id" IS 'The object that emitted a signal, as its id in `objects`, if that is not a node. Null before format 4.';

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
COMMENT ON TABLE states IS 'State that lasts for a range of frames and is not a property of a node. Each kind has a view with named columns.';
COMMENT ON COLUMN states."frame" IS 'The first frame for which the row holds.';
COMMENT ON COLUMN states."end_frame" IS 'The last frame for which the row holds.';
COMMENT ON COLUMN states."kind" IS 'The kind of state: held, static, group, connection, timer, tween, sound, bus, current or cells.';
COMMENT ON COLUMN states."node_id" IS 'The node that the state belongs to, as its id in `nodes`.';
COMMENT ON COLUMN states."other_id" IS 'The node that a connection leads to.';
COMMENT ON COLUMN states."object_id" IS 'The instance id of a held object, a timer, a tween, or one playback of a sound.';
COMMENT ON COLUMN states."source" IS 'Where the state comes from: a resource''s file, a static variable''s script, or the line that made a timer or tween.';
COMMENT ON COLUMN states."name" IS 'The name of the variable, group, signal, bus or role.';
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
COMMENT ON COLUMN inputs."frame" IS 'The first frame that the input affects.';
COMMENT ON COLUMN inputs."kind" IS 'The kind of input: key, key_repeat, text, mouse_button, mouse_motion, action, joy_button, joy_axis, touch or other. An agent''s action is agent. A paste, or a key that went to a secret field, is secret.';
COMMENT ON COLUMN inputs."name" IS 'The key, button or action.';
COMMENT ON COLUMN inputs."pressed" IS 'True for a press. False for a release, and for an input that is neither, such as mouse motion.';
COMMENT ON COLUMN inputs."actions" IS 'The input actions that the event matches.';
COMMENT ON COLUMN inputs."x" IS 'A pointer''s distance from the left of the viewport.';
COMMENT ON COLUMN inputs."y" IS 'A pointer''s distance from the top of the viewport.';
COMMENT ON COLUMN inputs."data" IS 'What a replay sends: the event in Godot''s text format, or the agent''s encoded request. It is empty if the game itself made the event, and `<secret>` if only `.theatre/store` has it.';
COMMENT ON COLUMN inputs."sequence" IS 'The input''s position in the combined order of the run''s `inputs` and `tape`.';
COMMENT ON COLUMN inputs."strength" IS 'An action''s strength, or an axis''s value.';
COMMENT ON COLUMN inputs."process_frame" IS 'The process frame before which the input arrived, counted from 1. Null before format 3.';
COMMENT ON COLUMN inputs."queued" IS 'Whether the event went through the engine''s input queue, as a device''s events do. Null before format 3.';

CREATE TABLE tape (
    "frame" INTEGER,
    "process_frame" INTEGER,
    "data" BLOB,
    "sequence" INTEGER
);
COMMENT ON TABLE tape IS 'The values other than input that came from outside the game, from the start of the run: clocks, frame lengths, the mouse, the ends of sounds and the order in which threads ran. Only a replay reads them.';
COMMENT ON COLUMN tape."frame" IS 'The first frame that the entry affects.';
COMMENT ON COLUMN tape."process_frame" IS 'The process frame in which the entry was recorded. It is 0 before the first one.';
COMMENT ON COLUMN tape."data" IS 'An encoded `TapeEntry`, or `<secret>` if only `.theatre/store` has it.';
COMMENT ON COLUMN tape."sequence" IS 'The entry''s position in the combined order of the run''s `inputs` and `tape`.';

CREATE TABLE checksums (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "is_by_value" BOOLEAN,
    "data" BLOB
);
COMMENT ON TABLE checksums IS 'Checksums of what changed in each frame, from the start of the run. Only the comparison of two runs reads them.';
COMMENT ON COLUMN checksums."frame" IS 'The first frame that the row covers.';
COMMENT ON COLUMN checksums."end_frame" IS 'The last frame that the row covers.';
COMMENT ON COLUMN checksums."is_by_value" IS 'Whether the row has a checksum for each value that changed. Otherwise it has one for each frame.';
COMMENT ON COLUMN checksums."data" IS 'An encoded `ChecksumEntry`, compressed with Deflate.';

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
COMMENT ON COLUMN logs."frame" IS 'The frame in which the message was logged. A message after the last tick has the next frame''s number.';
COMMENT ON COLUMN logs."level" IS 'The message''s level: info, warning or error.';
COMMENT ON COLUMN logs."message" IS 'The text that was logged.';
COMMENT ON COLUMN logs."file" IS 'The script or engine source file that logged the message, if the engine reports it.';
COMMENT ON COLUMN logs."line" IS 'The line in `file`.';
COMMENT ON COLUMN logs."stack" IS 'The script''s call stack, with the innermost call first.';
COMMENT ON COLUMN logs."count" IS 'How many times in a row the message was logged in this frame.';

CREATE TABLE file_accesses (
    "frame" INTEGER,
    "action" VARCHAR,
    "path" VARCHAR,
    "existed" BOOLEAN,
    "bytes" BIGINT,
    "made_at" VARCHAR
);
COMMENT ON TABLE file_accesses IS 'The files and folders that scripts have read or changed. The loading of the project''s own resources is left out.';
COMMENT ON COLUMN file_accesses."frame" IS 'The frame of the call.';
COMMENT ON COLUMN file_accesses."action" IS 'What the script asked for: read, write, read_write, load, remove, rename, open_folder or make_folder.';
COMMENT ON COLUMN file_accesses."path" IS 'The file or folder, under res:// or user:// where it has such a name.';
COMMENT ON COLUMN file_accesses."existed" IS 'Whether the path existed before the call.';
COMMENT ON COLUMN file_accesses."bytes" IS 'The size of the file before the call. Null for a folder or a missing file.';
COMMENT ON COLUMN file_accesses."made_at" IS 'The script and line of the call, such as `res://saves.gd:12`.';

CREATE TABLE markers (
    "frame" INTEGER,
    "source" VARCHAR,
    "label" VARCHAR,
    "tier" VARCHAR
);
COMMENT ON TABLE markers IS 'The moments that a person, an agent or the game marked.';
COMMENT ON COLUMN markers."frame" IS 'The frame that was marked.';
COMMENT ON COLUMN markers."source" IS 'Who set the marker: human, agent, code or system.';
COMMENT ON COLUMN markers."label" IS 'The text that the marker was given.';
COMMENT ON COLUMN markers."tier" IS 'The marker''s tier: deliberate, system or silent.';

CREATE TABLE screenshots (
    "frame" INTEGER,
    "width" INTEGER,
    "height" INTEGER,
    "jpeg" BLOB
);
COMMENT ON TABLE screenshots IS 'Small pictures of the window.';
COMMENT ON COLUMN screenshots."frame" IS 'The frame at which the screenshot was taken.';
COMMENT ON COLUMN screenshots."width" IS 'The screenshot''s width, in pixels.';
COMMENT ON COLUMN screenshots."height" IS 'The screenshot''s height, in pixels.';
COMMENT ON COLUMN screenshots."jpeg" IS 'The bytes of the picture''s file.';

CREATE TABLE gaps (
    "frame" INTEGER,
    "end_frame" INTEGER,
    "reason" VARCHAR,
    "active_stride" INTEGER,
    "quiet_stride" INTEGER,
    "count" INTEGER,
    "unfilled" VARCHAR
);
COMMENT ON TABLE gaps IS 'Ranges of frames in which something was not recorded in full.';
COMMENT ON COLUMN gaps."frame" IS 'The gap''s first frame.';
COMMENT ON COLUMN gaps."end_frame" IS 'The gap''s last frame.';
COMMENT ON COLUMN gaps."reason" IS 'Why the recording is incomplete: budget, interval, objects, events, logs, inputs, overrun or lost.';
COMMENT ON COLUMN gaps."active_stride" IS 'The most frames from one sample of a moving node to the next. With 1, no frame was skipped.';
COMMENT ON COLUMN gaps."quiet_stride" IS 'The most frames from one sample to the next, for a node that had not changed lately. If the reason is interval, it applies to properties.';
COMMENT ON COLUMN gaps."count" IS 'How many records were dropped.';
COMMENT ON COLUMN gaps."unfilled" IS 'Why a replay could not fill the gap. Null if none has tried.';
