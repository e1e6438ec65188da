//! Godot's values to and from the link's `Variant` message, for Stage and Director alike.

mod assign;
mod choices;
mod class;
mod curves;
mod decode;
mod encode;
mod exact;
mod fit;
mod graphs;
mod inline;
mod items;
mod names;
mod numbers;
mod object;
mod paths;
mod quirks;
mod references;
mod storage;
mod target;
mod tuple;
mod types;

pub use choices::{choices, named_layers, value_name};
pub use class::{Class, class_chain};
pub use decode::{Decoder, decode_plain, within};
pub use encode::{Limits, encode};
pub use exact::{ExactPrinter, print_exact, stored_properties};
pub use fit::{alike, shortened};
pub use names::{stored_names, value_names};
pub use paths::{
    Aliases, cast_resource, file_not_found, load, named_path, on_disk, res_path, set_aliases, siblings, unloadable,
};
pub use storage::stored_values;
pub use target::{Target, entry_name, items_at};
pub use types::type_name;
