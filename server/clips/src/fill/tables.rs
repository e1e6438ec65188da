//! Sorts the clip tables by how a replay fills them. A table's columns decide, so a new table needs nothing here unless
//! it describes the run itself.

use theatre_schema::tables::{TABLES, Table};

/// These tables are recorded in every frame, or hold what only the run itself can know.
const OF_THE_RUN: [&str; 10] =
    ["clip", "frames", "gaps", "inputs", "tape", "checksums", "logs", "file_accesses", "markers", "screenshots"];
/// The columns that hold what a series is at one time. A series is named by its table's other columns.
const VALUES: [&str; 11] =
    ["x", "y", "z", "rotation", "scale", "visible", "number", "text", "json", "value_type", "value"];
/// A velocity may be computed from the samples before it, so it differs when those are further apart.
const DERIVED: &str = "velocity";
const NODE_IDS: [&str; 3] = ["node_id", "parent_id", "other_id"];

#[derive(PartialEq)]
pub(super) enum Shape {
    OfTheRun,
    /// Each row holds from `frame` to `end_frame`.
    Series,
    /// Each row is a thing that exists from `first_frame` to `last_frame`. Its id is the first column.
    Lifetimes,
    /// Each row happens in one `frame`, and the order of the rows matters.
    Events,
}

#[derive(Clone, Copy)]
pub(super) struct ClipTable(&'static Table);

impl ClipTable {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        TABLES.iter().map(Self)
    }

    pub(super) fn name(self) -> &'static str {
        self.0.name
    }

    pub(super) fn stored_as(self) -> &'static str {
        self.0.stored_as
    }

    pub(super) fn shape(self) -> Shape {
        match () {
            () if OF_THE_RUN.contains(&self.name()) => Shape::OfTheRun,
            () if self.has("end_frame") => Shape::Series,
            () if self.has("last_frame") => Shape::Lifetimes,
            () => Shape::Events,
        }
    }

    pub(super) fn has(self, column: &str) -> bool {
        self.0.columns.iter().any(|it| it.name == column)
    }

    pub(super) fn node_id_columns(self) -> impl Iterator<Item = &'static str> {
        NODE_IDS.into_iter().filter(move |column| self.has(column))
    }

    /// The columns that name a series or a thing, as a list in SQL.
    pub(super) fn key(self) -> String {
        match self.shape() {
            Shape::Lifetimes => self.0.columns[0].name.into(),
            _ => self.columns(|name| !VALUES.contains(&name) && name != DERIVED),
        }
    }

    /// The columns that a run and its replay must agree in. It is empty if the rows are only relations.
    pub(super) fn values(self) -> String {
        self.columns(|name| VALUES.contains(&name))
    }

    /// All columns but those of the frames.
    pub(super) fn compared(self) -> String {
        self.columns(|_| true)
    }

    fn columns(self, is_wanted: impl Fn(&str) -> bool) -> String {
        let names = self.0.columns.iter().map(|column| column.name);
        let wanted = names.filter(|name| !["frame", "end_frame"].contains(name) && is_wanted(name));
        wanted.map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
    }
}
