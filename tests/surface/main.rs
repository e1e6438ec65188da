//! What Theatre promises of its shape: the tool list, the crates' boundaries and the schema.

mod boundaries;
mod circles;
mod compatibility;
mod globals;
mod tool_list;
