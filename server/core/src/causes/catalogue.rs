//! One entry for each cause: its name, its questions, what is needed to rule it out, its rule and its usual fix.

use super::Need::*;
use super::Question::*;
use super::{Cause, FALL_SECONDS, JITTER_SECONDS, STUCK_SECONDS};

macro_rules! catalogue {
    ($($id:ident = $name:literal in $questions:tt needs $needs:tt $(.$mark:ident $arguments:tt)*, $rule:literal, $fix:literal;)*) => {
        $(pub const $id: Cause = Cause::new($name, &$questions, &$needs, $rule, $fix)$(.$mark $arguments)*;)*
        pub(super) const ALL: &[Cause] = &[$($id),*];
    };
}

/// The reasons for a gap in which a value may have changed unseen.
const SKIPPED_TICKS: &[&str] = &["budget", "interval", "overrun", "lost"];

catalogue! {
    // The node does not run.
    PAUSED = "paused" in [Click, Signal, Input, Motion, Animation, Sound] needs [ProcessModes],
        "The scene tree is paused, and the node pauses with it.",
        "Set process_mode to Always (3) on this node or on an ancestor.";
    PROCESS_DISABLED = "process_disabled" in [Collision, Click, Signal, Input, Motion, Animation, Sound] needs [ProcessModes],
        "The process mode of the node or of an ancestor stops it.", "Set process_mode to Inherit (0).";
    PROCESSING_OFF = "processing_off" in [Input, Motion] needs [ProcessModes],
        "The node's callback is turned off.", "Turn the callback on.";
    TIME_STOPPED = "time_stopped" in [Signal, Motion, Animation] needs [TimeScale],
        "`Engine.time_scale` is 0.", "Set Engine.time_scale back to 1. If a timer is to do that, turn on its ignore_time_scale.";

    // Anomalies, the most serious first. Each has a macro named `anomaly_<name>` in `server/clips/sql/explain/`.
    NAN = "nan" in [Anomalies, Faults] needs [EveryTick],
        "A position, a velocity or a variable became NaN or infinite. A variable does not count if it starts at infinity, or \
         if a script stores `NAN` or `INF` in it on purpose.",
        "Look in that tick for a division by zero, or for acos or sqrt of a value outside its range.";
    SCRIPT_ERROR = "script_error" in [Motion, Anomalies, Faults] needs [EveryEvent],
        "A script or the engine raised an error.", "Fix that error, because the rest of the function does not run.";
    TUNNELLING = "tunnelling" in [Collision, Anomalies] needs [EveryTick, SimpleShapes].structural(),
        "A body or area passed through an obstacle between two ticks.",
        "Use move_and_slide or move_and_collide instead of setting the position. For a rigid body turn on continuous_cd, and for \
         an area use a ShapeCast. Or make the obstacle thicker than one step.";
    FELL_OUT = "fell_out" in [Anomalies, Faults] needs [EveryTick, Seconds(FALL_SECONDS)],
        "A body fell for at least ${FALL_SECONDS} s, to more than ${FALL_METRES} m below all known ground. `explore` lets such \
         a fall go on for ${RESCUE_SECONDS} s, and does not report it if the game reacts.",
        "Ask `explain` collision about the body and the floor at that frame. If the body fell off an edge, add a wall or a kill zone.";
    STUCK = "stuck" in [Anomalies, Faults] needs [EveryTick, Seconds(STUCK_SECONDS)],
        "A character tried to leave its place and could not: for ${STUCK_SECONDS} s with a velocity or a navigation target, or \
         for ${ESCAPE_SECONDS} s in which `explore` tried every input.",
        "Check that move_and_slide is called, that the body is not wedged in another, and that the place has a way out.";
    JITTER = "jitter" in [Motion, Anomalies] needs [EveryTick, Seconds(JITTER_SECONDS)],
        "A body reversed its direction on every tick for at least ${JITTER_SECONDS} s.",
        "The body overshoots a target, or two things push it. Use move_toward, or stop within a small distance of the target.";
    FIGHT = "fight" in [Anomalies] needs [EveryTick, Seconds(0.5)],
        "A value alternated between two states on every tick. A timer that loses one tick and is reset looks intended.",
        "Two places set the value, or one condition undoes itself. Let only one place set it.";
    SHARED_RESOURCE = "shared_resource" in [Anomalies] needs [EveryTick, Objects],
        "One change affected several entries of a container, or several instances of a script or scene, because they hold one \
         object. An object that something else held first is taken for a model or a manager, and does not count. A \
         change looks intended if no other class uses the member, or if the member refers to a node or an object other than a holder.",
        "To give each instance its own copy, turn on resource_local_to_scene, or call duplicate() in _ready.";
    POOL_DRAINS = "pool_drains" in [Anomalies] needs [EveryTick],
        "Every item of a pool was taken, and none was returned. A pool is a set of hidden children, or an array of objects or \
         ids that scripts both pop from and add to.",
        "Return each item to the pool when it is no longer needed: on a hit, on a timer, and when it leaves the screen.";
    NODE_LEAK = "node_leak" in [Anomalies] needs [EveryEvent, Seconds(5.0)],
        "Nodes of one kind keep being added, and few are removed.",
        "Call queue_free on each node when it is no longer needed, such as on a timer or when it leaves the screen.";
    ORPHAN_LEAK = "orphan_leak" in [Anomalies] needs [Seconds(5.0)],
        "The number of nodes outside the scene tree keeps growing.",
        "Call queue_free after remove_child, and on nodes that are never added. Node.print_orphan_nodes() lists them.";
    TELEPORT = "teleport" in [Anomalies] needs [EveryTick],
        "A visible body jumped a long way in one tick. It looks intended if the body also stopped or changed its state, entered an \
         area, came back to its start or was carried by its parent.",
        "Unless this is a respawn, look for a write to the position, or for a local position that is used as a global one.";
    ONLY_GROWS = "only_grows" in [Anomalies] needs [EveryTick, Seconds(5.0)],
        "A container keeps growing, or a number that grows ever faster or is used as a speed. A small container that \
         grows only now and then looks intended.",
        "Reset the value or cap it. Look for a += or *= where = was meant, or for an append with no erase.";
    HITCH = "hitch" in [Anomalies] needs [],
        "Single ticks took far longer than usual. A tick that builds a third of the scene tree looks intended.",
        "Look in that frame's events for a load() or a burst of new nodes. A busy computer or a breakpoint has the same effect.";
    SLOW = "slow" in [Anomalies] needs [Seconds(2.0)],
        "The game ran slower than real time.",
        "Look for work that is done on every tick. `game` performance has the monitors. A slow computer has the same effect.";

    // Faults that the explorer finds.
    CRASH = "crash" in [Faults] needs [],
        "The game's process crashed.", "Run the finding's scenario to repeat the crash, and check the line that it names.";
    HANG = "hang" in [Faults] needs [],
        "One frame took more than ${HANG_SECONDS} s.", "Look at that line for a loop that never ends.";
    INVARIANT = "invariant" in [Faults] needs [],
        "One of the given `invariants` became false.", "Use `trace` writes on the finding's clip to see which line changed the value.";

    // Collisions.
    KINDS_NEVER_MEET = "kinds_never_meet" in [Collision] needs [Pair].structural(),
        "Godot never collides nodes of these two classes, such as two static bodies.",
        "Make the node that moves a CharacterBody or a RigidBody, or give it an Area.";
    BOTH_CONCAVE = "both_concave" in [Collision] needs [Pair, Shapes],
        "Both nodes have only concave shapes, which never collide with each other.",
        "Give the node that moves a convex or primitive shape.";
    NO_SHAPE = "no_shape" in [Collision, Click] needs [Shapes].structural(),
        "The body or area has no collision shape.", "Assign a shape or draw a polygon.";
    SHAPE_DISABLED = "shape_disabled" in [Collision, Click] needs [Shapes],
        "The only collision shape is disabled.", "Set disabled to false.";
    SHAPE_MISPLACED = "shape_misplaced" in [Collision, Click] needs [Shapes].structural(),
        "The collision shape is not a direct child of its body.", "Make the shape a direct child of the body.";
    TILE_WITHOUT_SHAPE = "tile_without_shape" in [Collision] needs [Contact],
        "The body entered a cell whose tile has no collision shape.",
        "To make that tile solid, give it a polygon in the TileSet, or a shape in the MeshLibrary.";
    LAYER_MISMATCH = "layer_mismatch" in [Collision, Navigation] needs [Pair, Layers],
        "The mask of one node includes none of the layers of the other.", "Add the other node's layer to the mask.";
    NO_LAYERS = "no_layers" in [Collision] needs [Layers],
        "The node is on no collision layer, and detects none.", "Set its collision_layer or its collision_mask.";
    MONITORING_OFF = "monitoring_off" in [Collision] needs [Pair],
        "The area's `monitoring` is off.", "Set monitoring to true.";
    NOT_MONITORABLE = "not_monitorable" in [Collision] needs [Pair],
        "An area's `monitorable` is off, which hides it from other areas and hides static bodies from it.", "Set monitorable to true.";
    COLLISION_OFF = "collision_off" in [Collision, Click] needs [CollisionSwitch],
        "A ray, a tile map or a CSG shape has its collisions turned off.", "Turn the node's collisions on.";
    CONTACT_MONITOR_OFF = "contact_monitor_off" in [Collision] needs [Pair, Game],
        "A rigid body's `body_entered` is connected, but the body does not report contacts.",
        "Set contact_monitor to true, and max_contacts_reported to 1 or more.";
    RAY_IGNORES_KIND = "ray_ignores_kind" in [Collision] needs [Pair, Game],
        "The ray is set to ignore areas, or to ignore bodies.", "Turn on collide_with_areas or collide_with_bodies.";
    COLLISION_EXCEPTION = "collision_exception" in [Collision] needs [Pair, Game],
        "One body has a collision exception for the other.", "Call remove_collision_exception_with, or do not add the exception.";
    WRONG_SIGNAL = "wrong_signal" in [Collision] needs [Pair, Game].structural(),
        "The script listens for areas and the other node is a body, or the reverse.", "Connect the signal for the other kind of node.";
    NO_OVERLAP = "no_overlap" in [Collision] needs [Contact, EveryTick].symptom().doubted_by(SKIPPED_TICKS),
        "The two nodes never touched.", "Check that each shape has the position and size of its picture, and that the two had time to meet.";

    // Visibility.
    HIDDEN = "hidden" in [Visibility, Click] needs [],
        "The node or an ancestor is not `visible`.", "Set visible to true, or call show().";
    TRANSPARENT = "transparent" in [Visibility] needs [],
        "The node, an ancestor or its material is transparent.", "Make it opaque.";
    ZERO_SCALE = "zero_scale" in [Visibility] needs [],
        "The node or an ancestor has a scale of 0.", "Set its scale to 1, and look for a tween that ends at 0.";
    NOTHING_TO_DRAW = "nothing_to_draw" in [Visibility] needs [].structural(),
        "Neither the node nor any descendant draws anything.", "Add a sprite or a mesh as a child.";
    NO_TEXTURE = "no_texture" in [Visibility] needs [],
        "The node has no texture or sprite frames.", "Assign a texture.";
    NO_MESH = "no_mesh" in [Visibility, Navigation] needs [],
        "The node has no mesh to draw, or the navigation map has no baked mesh.", "Assign a mesh.";
    NO_CAMERA = "no_camera" in [Visibility] needs [],
        "The viewport has no current Camera3D.", "Add a Camera3D, or set current to true on an existing one.";
    CULL_LAYERS = "cull_layers" in [Visibility] needs [Game],
        "The camera or viewport shows none of the node's layers.", "Put the node on a layer that is shown.";
    OFF_CAMERA = "off_camera" in [Visibility] needs [View],
        "The node is outside the camera's view.", "Move the node or the camera, and check the positions of the node's parents.";
    CLIPPED = "clipped" in [Visibility] needs [Game],
        "The node is outside a Control that clips its contents.", "Move or scroll the node inside that Control, or turn off its clip_contents.";
    MOSTLY_CLIPPED = "mostly_clipped" in [Visibility] needs [Game, Class("Control")],
        "More than half of the Control is outside a Control that clips it.", "Move or scroll the node inside that Control, or turn off its clip_contents.";
    MOSTLY_OFF_SCREEN = "mostly_off_screen" in [Visibility] needs [Game, Class("Control")],
        "More than half of the Control is outside the window.", "Check the anchors, offsets and grow direction of this Control and of its ancestors.";

    // Clicks.
    DISABLED = "disabled" in [Click] needs [Class("Control")],
        "The button is disabled.", "Set disabled to false.";
    MOUSE_FILTER = "mouse_filter" in [Click] needs [Class("Control")],
        "The Control ignores the mouse.", "Set mouse_filter to Stop (0), and check mouse_behavior_recursive on its ancestors.";
    ZERO_SIZE = "zero_size" in [Click] needs [Class("Control")],
        "The Control has no width or no height.", "Set its custom_minimum_size or its anchors.";
    NOT_PICKABLE = "not_pickable" in [Click] needs [Game, Class("CollisionObject")],
        "The body or area cannot be picked with the mouse.", "Set physics_object_picking to true on the viewport.";
    COVERED = "covered" in [Click] needs [Layout],
        "Another Control or a window takes the click.", "Close that window first.";
    COLLAPSED = "collapsed" in [Click] needs [Layout],
        "The Control is covered because a container's item is smaller than its content.", "Set the item's custom_minimum_size.";
    MISSED = "missed" in [Click] needs [Layout, Class("Control")],
        "The click is outside the Control.", "Click inside the Control, or make it larger.";
    OFF_SCREEN = "off_screen" in [Click] needs [Layout],
        "The node is outside the window, or clipped away.", "Move or scroll the node into view.";
    INPUT_DISABLED = "input_disabled" in [Click] needs [Game],
        "The viewport delivers no input.", "Set gui_disable_input to false on the viewport.";
    MOUSE_CAPTURED = "mouse_captured" in [Click] needs [Game],
        "The mouse is captured, so there is no pointer.", "Set Input.mouse_mode to MOUSE_MODE_VISIBLE while the node is shown.";

    // Navigation.
    MAP_NOT_READY = "map_not_ready" in [Navigation] needs [],
        "Godot has not built the navigation map yet.", "Run `game_step` for 10 frames and ask again. A script must also wait before its first query.";
    REGION_DISABLED = "region_disabled" in [Navigation] needs [],
        "A navigation region on the way is disabled.", "Set enabled to true.";
    NO_TARGET = "no_target" in [Navigation] needs [],
        "The agent's `target_position` was never set.", "Set target_position. If the origin is the target, name a node there as `other`.";
    START_OFF_MESH = "start_off_mesh" in [Navigation] needs [],
        "The agent is too far from the navigation mesh.", "Move the node onto the mesh, or adjust path_desired_distance or path_height_offset.";
    TARGET_OFF_MESH = "target_off_mesh" in [Navigation] needs [],
        "The target is too far from the navigation mesh.", "Extend the mesh, aim at map_get_closest_point(), or raise target_desired_distance.";
    SEPARATE_ISLANDS = "separate_islands" in [Navigation] needs [],
        "The start and the target are on parts of the mesh that are not connected.",
        "Make the regions share an edge, bake with a smaller agent_radius, or add a NavigationLink.";

    // Signals.
    NOT_CONNECTED = "not_connected" in [Collision, Click, Signal] needs [Connections].structural(),
        "No handler is connected to the signal.",
        "Connect the signal. A connection made in the editor applies to one instance, so a node that a script creates needs its own.";
    CONNECTED_LATE = "connected_late" in [Signal] needs [Connections, EmissionsRecorded, EveryTick].doubted_by(SKIPPED_TICKS),
        "The handler was connected after the signal was emitted.",
        "A child is ready before its parent. Emit with call_deferred, connect earlier, or let the listener read the value when it connects.";
    DISCONNECTED = "disconnected" in [Signal] needs [Connections, EmissionsRecorded, EveryTick].doubted_by(SKIPPED_TICKS),
        "The handler was no longer connected when the signal was emitted.", "Connect the handler again, or do not disconnect it.";
    CONNECTED_TWICE = "connected_twice" in [Signal] needs [Connections, EveryTick],
        "The same lambda was connected more than once.", "Connect once, for example in _ready. A lambda is a new handler each time its line runs.";
    EMITTED_TWICE = "emitted_twice" in [Signal] needs [Emission, EveryEvent],
        "The signal was emitted several times in one frame, with the same arguments.",
        "To emit only once, return early the second time. A node stays in the tree until the end of the frame after queue_free.";
    HANDLER_FAILED = "handler_failed" in [Signal] needs [Emission, EveryEvent],
        "The handler raised an error, or could not be called.",
        "Fix that error. A handler must take exactly the signal's arguments, followed by any bound ones.";
    NEVER_EMITTED = "never_emitted" in [Signal] needs [Emission].symptom().doubted_by(&["events", "overrun", "lost"]),
        "The signal was not emitted.", "See the class reference for when Godot emits this signal.";
    TIMER_NOT_STARTED = "timer_not_started" in [Signal] needs [Emission, Class("Timer")].doubted_by(SKIPPED_TICKS),
        "The Timer was never started.", "Turn on autostart, or call start() once the Timer is in the tree.";
    TIMER_RESTARTED = "timer_restarted" in [Signal] needs [Emission, Class("Timer"), EveryTick].doubted_by(SKIPPED_TICKS),
        "The Timer is restarted before it runs out.", "Call start() only if is_stopped().";
    TIMER_PAUSED = "timer_paused" in [Signal] needs [Property("paused"), Class("Timer")],
        "The Timer is paused.", "Set paused to false.";
    ANIMATION_LOOPS = "animation_loops" in [Signal] needs [Emission, Property("animations")],
        "`animation_finished` is not emitted because the animation loops.", "Turn off looping for that animation.";

    // Input.
    NO_SUCH_ACTION = "no_such_action" in [Input] needs [],
        "A script reads an action that the input map does not have.", "Add the action with input_action_set.";
    UNBOUND = "unbound" in [Input] needs [],
        "The action has no key or button.", "Bind one with input_action_set.";
    NO_ACTION = "no_action" in [Input] needs [InputReader],
        "The key is bound to none of the project's actions, and no script reads it.", "Bind the key with input_action_set.";
    NOT_PRESSED = "not_pressed" in [Input] needs [].doubted_by(&["inputs"]),
        "Nobody pressed the key or action.", "If one of those was meant, bind it with input_action_set. A window without the focus gets no keys.";
    NEVER_READ = "never_read" in [Input] needs [InputReader],
        "No script reads the action.", "Read the action in a script, or correct its spelling there.";
    SECRET_FIELD = "secret_field" in [Input] needs [],
        "The key may have gone to a [password field](../secrets.md), whose keys are not recorded.",
        "If the key was meant for the game, call `release_focus` on that LineEdit first.";
    TAKEN_BY_CONTROL = "taken_by_control" in [Input] needs [InputCallback],
        "A Control consumed the input.", "Call release_focus() when the typing is done, or read the action in _input.";
    PRESSES_BUTTON = "presses_button" in [Input] needs [InputReader],
        "The key also pressed the button that has the focus.", "Set focus_mode to None (0), or call release_focus().";
    POLLED_IN_EVENT = "polled_in_event" in [Input] needs [InputCallback],
        "An input callback calls `Input.is_action_just_pressed`, which is true for every event of that frame.",
        "Ask the event instead: event.is_action_pressed(...).";

    // Motion.
    FROZEN = "frozen" in [Motion] needs [Class("RigidBody")],
        "The rigid body is frozen.", "Set freeze to false.";
    AT_REST = "at_rest" in [Motion] needs [Class("CharacterBody"), EveryTick].symptom().doubted_by(SKIPPED_TICKS),
        "Nothing is moving the node.", "Find what should move the node.";
    BLOCKED = "blocked" in [Motion] needs [Class("CharacterBody"), EveryTick],
        "The character pushes against an obstacle.",
        "If the character should pass, change the layers or the shapes. A round shape gets over small edges, and move_and_slide \
         slides along an obstacle where move_and_collide stops.";
    NEVER_MOVED = "never_moved" in [Motion] needs [Class("CharacterBody")],
        "The character has a velocity, but its script never calls `move_and_slide`.",
        "Call move_and_slide() in _physics_process. Setting the velocity does not move the body.";
    OVERRIDDEN = "overridden" in [Motion] needs [Class("CharacterBody"), EveryTick].doubted_by(SKIPPED_TICKS),
        "The character has a velocity and touches nothing, but does not move.",
        "Check that the call of move_and_slide runs, and that no script or animation moves the body back.";
    NO_FLOOR = "no_floor" in [Motion] needs [Property("motion_mode"), EveryTick],
        "The character stands on something, but `is_on_floor()` is false.", "Move the body with move_and_slide, because only that call detects a floor.";
    TOO_SLOW = "too_slow" in [Motion] needs [Class("CharacterBody"), EveryTick],
        "The character barely moves.", "Do not multiply velocity by delta, because move_and_slide already does.";
    KEEPS_VELOCITY = "keeps_velocity" in [Motion] needs [Class("CharacterBody"), EveryTick],
        "The character keeps moving after the key is released.", "To stop the body, set its velocity to zero, or use move_toward, when there is no input.";
    POSITION_SET = "position_set" in [Motion] needs [Class("RigidBody")],
        "A script sets a rigid body's position on every frame.",
        "Apply a force or set linear_velocity. To teleport the body, set state.transform in _integrate_forces.";

    // Animations and sounds.
    INACTIVE = "inactive" in [Animation] needs [Property("active")],
        "The player or tree is not `active`.", "Set active to true.";
    SPEED_ZERO = "speed_zero" in [Animation] needs [Property("speed_scale")],
        "The node's `speed_scale` is 0.", "Set speed_scale to 1.";
    NEVER_PLAYED = "never_played" in [Animation, Sound] needs [Playback].symptom().doubted_by(&["budget", "interval", "events", "overrun", "lost"]),
        "The animation or sound was never started.", "Call play() once the node is in the tree, or turn on autoplay.";
    NO_SUCH_ANIMATION = "no_such_animation" in [Animation] needs [AnimationName],
        "The node has no animation of that name.", "Add the animation, or play an existing one.";
    BROKEN_TRACK = "broken_track" in [Animation] needs [Game, Class("AnimationPlayer")],
        "A track's path leads to no node.", "Correct the track's path, or the player's root_node.";
    ENGINE_ERROR = "engine_error" in [Animation] needs [AnyAnimation, EveryEvent].symptom(),
        "The engine's animation code logged an error.", "Fix that error, if it concerns this node.";
    TREE_IN_CHARGE = "tree_in_charge" in [Animation] needs [Game, Class("AnimationPlayer")],
        "An active AnimationTree controls this player.", "Call travel() on that tree or set its parameters, instead of calling play(). Then ask about that tree.";
    RESTARTED = "restarted" in [Animation, Sound] needs [Starts, EveryTick],
        "The animation or sound restarts on every tick.", "Do not call stop() or seek() before play() on every tick.";
    INTERRUPTED = "interrupted" in [Animation] needs [Starts, EveryTick],
        "Another animation replaces this one at once.", "Choose one animation in each tick: use elif instead of a second if.";
    NO_STREAM = "no_stream" in [Sound] needs [],
        "The audio player has no stream.", "Assign a stream, unless an animation's audio track plays through this node.";
    FREED_WHILE_PLAYING = "freed_while_playing" in [Sound] needs [EveryTick],
        "The audio player left the tree before its sound ended.", "Await the finished signal before queue_free, or play the sound from a node that stays.";
    TOO_QUIET = "too_quiet" in [Sound] needs [],
        "The player's volume is too low to hear.", "Set volume_db to 0, which is full volume.";
    BUS_SILENT = "bus_silent" in [Sound] needs [Property("bus")],
        "The sound's bus is muted or too quiet, or another bus is solo.", "Change the bus with audio_bus_set, or in the script that sets it.";
    TOO_FAR = "too_far" in [Sound] needs [AudioListener],
        "The listener is beyond the player's `max_distance`.", "Raise max_distance, or use a plain AudioStreamPlayer for a sound that has no position.";
    NO_LISTENER = "no_listener" in [Sound] needs [AudioListener],
        "There is no camera or listener to hear a 3D sound.", "Add a Camera3D or an AudioListener3D, or use a plain AudioStreamPlayer.";
}
