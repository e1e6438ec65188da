//! The limits that Landlock enforces, as far as the running kernel has them.

use landlock::{
    ABI, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use theatre_schema::launch::Permission;

use super::policy::Policy;

pub(super) fn of(policy: &Policy) -> Result<RulesetCreated, RulesetError> {
    let (isolation, writing) = (&policy.isolation, AccessFs::from_write(ABI::V3));
    let mut ruleset = Ruleset::default().handle_access(writing)?;
    if !isolation.allows(Permission::Network) && !policy.has_window {
        // A game with a window may reach its display by TCP, which only the supervisor can tell from other uses.
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    if !isolation.allows(Permission::Programs) {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    let mut writable = [policy.own_paths.clone(), vec![policy.copy.path.clone(), "/dev".into()]].concat();
    if isolation.allows(Permission::Files) {
        writable.push("/".into());
    } else if !policy.is_hidden && isolation.is_supervised {
        // A launched game makes `.theatre/` again if that is deleted. The supervisor guards the rest of the project.
        writable.push((&isolation.project).into());
    }
    ruleset.create()?.add_rules(path_beneath_rules(writable, writing))
}
