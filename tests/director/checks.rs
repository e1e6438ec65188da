//! Checks are functions that share one editor, because starting an editor takes several seconds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::session::Session;

/// Defines a module of tests for each named way to start an editor.
///
/// Its test `all_checks` runs the checks in order in one editor. Each check is also a test of its own with a new editor.
/// A full run ignores those tests, and `cargo xtask test NAME` includes them.
macro_rules! checks {
    ($($group:ident: $start:expr),+ => $checks:tt) => {
        $(checks!(@group $group $start, $checks);)+
    };
    (@group $group:ident $start:expr, [$($(#[$condition:meta])* $check:ident),+ $(,)?]) => {
        mod $group {
            use super::*;

            #[test]
            fn all_checks() {
                crate::checks::run_all(&($start)(), &[$($(#[$condition])* (stringify!($check), super::$check)),+]);
            }

            $(
                #[test]
                #[ignore = "`all_checks` runs it"]
                $(#[$condition])*
                fn $check() {
                    super::$check(&($start)());
                }
            )+
        }
    };
}

pub(crate) use checks;

type Check = (&'static str, fn(&Session));

/// Goes on after a check has failed, and names all that failed.
pub fn run_all(session: &Session, checks: &[Check]) {
    let failed = checks.iter().filter(|(_, check)| catch_unwind(AssertUnwindSafe(|| check(session))).is_err());
    let failed: Vec<_> = failed.map(|(name, _)| name).collect();
    assert!(failed.is_empty(), "These checks failed: {failed:?}. Run one by itself with `cargo xtask test NAME`.");
}
