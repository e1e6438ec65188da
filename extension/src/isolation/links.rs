//! A LinkButton opens its address with no script, so in a hidden game it loses that just before it is pressed.

use godot::classes::object::ConnectFlags;
use godot::classes::{LinkButton, SceneTree};
use godot::prelude::*;
use theatre_schema::launch::Permission;
use theatre_storage::attempts::{Action, Kind};

use super::guard::without_query;
use super::isolated;
use crate::explore_events;

pub(crate) fn guard_links(tree: &Gd<SceneTree>) {
    if isolated().is_none_or(|game| game.isolation.allows(Permission::Programs)) {
        return;
    }
    let admit = |arguments: &[&Variant]| {
        let Some(mut link) = arguments.first().and_then(|node| node.try_to::<Gd<LinkButton>>().ok()) else { return };
        // A shortcut presses the button with no signal beforehand.
        if link.get_shortcut().is_some() {
            link.set_uri("");
        }
        let id = link.instance_id();
        link.connect_flags(
            "button_down",
            &Callable::from_fn("Theatre", move |_| disarm(id)),
            ConnectFlags::REFERENCE_COUNTED,
        );
    };
    tree.clone().connect("node_added", &Callable::from_fn("Theatre", admit));
}

fn disarm(id: InstanceId) {
    let link = Gd::<LinkButton>::try_from_instance_id(id).ok().filter(|link| !link.get_uri().is_empty());
    if let Some((mut link, game)) = link.zip(isolated()) {
        game.note(Kind::Program, without_query(&link.get_uri().to_string()).into(), Action::Blocked);
        link.set_uri("");
        explore_events::call_blocked("a LinkButton's address");
    }
}
