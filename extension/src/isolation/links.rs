//! A LinkButton opens its address without any script, so a hidden game clears the address just before the press.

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
    let on_added = |arguments: &[&Variant]| {
        let Some(mut link) = arguments.first().and_then(|node| node.try_to::<Gd<LinkButton>>().ok()) else { return };
        // A shortcut presses the button with no signal beforehand.
        if link.get_shortcut().is_some() {
            link.set_uri("");
        }
        let id = link.instance_id();
        let on_pressed = Callable::from_fn("Theatre", move |_| block_link(id));
        link.connect_flags("button_down", &on_pressed, ConnectFlags::REFERENCE_COUNTED);
    };
    tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
}

fn block_link(id: InstanceId) {
    let link = Gd::<LinkButton>::try_from_instance_id(id).ok().filter(|link| !link.get_uri().is_empty());
    if let Some((mut link, game)) = link.zip(isolated()) {
        game.note(Kind::Program, without_query(&link.get_uri().to_string()).into(), Action::Blocked);
        link.set_uri("");
        explore_events::call_blocked("a LinkButton's address");
    }
}
