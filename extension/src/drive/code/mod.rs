//! An agent's expressions and scripts.

mod formula;
mod getters;
mod names;
mod references;
mod script;

pub(crate) use formula::Formula;
pub(crate) use getters::Getters;
pub(super) use names::UnknownName;
pub(super) use script::Program;

use theatre_schema::{Error, ErrorCode};

fn eval_error(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::EvalError, message)
}
