//! The named queries. Each file says what it takes and gives.

macro_rules! queries {
    ($($name:ident = $($file:literal)+;)*) => {
        $(pub const $name: &str = concat!($(include_str!(concat!("../sql/", $file, ".sql"))),+);)*
    };
}

queries! {
    COMPLEX_SHAPES = "explain/complex_shapes";
    EVENT_NAMES = "event_names";
    FIND_EVENT = "find_event";
    FIRST_ERROR = "trace/first_error";
    GAPS = "gaps";
    GROUPED = "explain/grouped";
    LAST_FRAME_WITH = "explain/last_frame_with";
    CONTACT_HISTORY = "explain/contact_history";
    HISTORY_ERRORS = "explain/history/errors";
    HISTORY_EVENTS = "explain/history/events";
    HISTORY_INPUTS = "explain/history/inputs";
    HISTORY_MOMENT = "explain/history/moment";
    HISTORY_POSES = "explain/history/poses";
    HISTORY_STATES = "explain/history/states";
    HISTORY_VALUES = "explain/history/values";
    LAST_PRESS = "explain/last_press";
    DELIBERATE_MARKERS = "explain/deliberate_markers";
    SUSPICIOUS_VARIABLES = "explain/suspicious_variables";
    MARKERS = "markers";
    NODE_ENUMERATIONS = "node_enumerations";
    NODE_LIFE = "node_life";
    NODE_PATHS = "node_paths";
    OBJECT = "objects/one";
    OBJECTS_CHANGED = "objects/changed";
    OBJECTS_IN_PLACE = "objects/in_place";
    OBJECT_MEMBERS = "objects/members";
    OBJECT_PATHS_UNLISTED = "objects/unlisted";
    PERFORMANCE = "performance";
    PLOT_CONTACTS = "plot_contacts";
    PLOT_MARKERS = "plot_markers";
    PLOT_MEMBERS = "plot_members";
    PLOT_POSES = "plot_poses";
    PLOT_TERRAIN = "plot_terrain";
    PLOT_TRAVEL = "plot_travel";
    PLOT_VALUES = "plot_values";
    PROPERTY_NAMES = "property_names";
    REPLAY_CHANGES = "replay/changes";
    REPLAY_DIVERGENCE = "replay/divergence/rows" "replay/divergence/values" "replay/divergence/report";
    REPLAY_ALL_ERRORS = "replay/all_errors";
    REPLAY_ERRORS = "replay/errors";
    REPLAY_FURTHEST = "replay/furthest";
    REPLAY_GAPS = "replay/gaps";
    REPLAY_INPUTS = "replay/inputs";
    REPLAY_SCRIPTS = "replay/scripts";
    REPLAY_SHARED_IDS = "replay/shared_ids";
    REPLAY_OTHER_TAPE = "replay/other_tape";
    REPLAY_TAPE = "replay/tape";
    REPLAY_UNSAMPLED = "replay/unsampled";
    REPLAY_UNSHARED_OBJECTS = "replay/unshared_objects";
    REPLAY_VERDICTS = "replay/verdicts";
    SCREENSHOTS = "screenshots";
    SCREENSHOT_AT = "screenshot_at";
    SUMMARY = "summary";
    TRACE_SUBJECT = "trace/subject";
    TRAJECTORY = "trajectory";
    TRAJECTORY_POSITIONS = "trajectory_positions";
    TRAJECTORY_VALUES = "trajectory_values";
    USED_SCRIPTS = "used_scripts";
    WORLD_EVENTS = "world_events";
    WORLD_HOLDINGS = "world_holdings";
    WORLD_MEMBERS = "world_members";
    WORLD_NODES = "world_nodes";
    WORLD_OBJECTS = "world_objects";
    WORLD_PROPERTIES = "world_properties";
    WORLD_STATICS = "world_statics";
    WORST_FRAMES = "worst_frames";
    RANGE_EVENTS = "range/subject" "range/events" "range/results";
    RANGE_MOVED = "range/subject" "range/moved" "range/results";
    RANGE_PROPERTY = "range/subject" "range/property" "range/results";
    RANGE_PROXIMITY = "range/subject" "range/proximity" "range/results";
    RANGE_VELOCITY_SPIKE = "range/subject" "range/velocity_spike" "range/results";
}

/// The start of [`VIEWS`], which is all that Theatre's own queries need of the clip `other`.
pub(crate) const OBJECT_VIEWS: &str = include_str!("../sql/objects.sql");

pub(crate) const VIEWS: &str = concat!(
    include_str!("../sql/objects.sql"),
    include_str!("../sql/views.sql"),
    include_str!("../sql/states.sql"),
    include_str!("../sql/explain/shapes.sql"),
    include_str!("../sql/explain/anomalies.sql"),
    include_str!("../sql/explain/trends.sql"),
    include_str!("../sql/explain/sharing.sql")
);
