//! The object that adapted scripts call in place of a navigation region or server, for the methods that use threads.

use std::collections::HashMap;

use godot::init::is_main_thread;
use godot::prelude::*;

use super::servers::Server;
use super::{bakes, map_builds};
use crate::globals::{Guard, SHARED};

/// Each region and server keeps its stand-in, because scripts may hold and compare callables of its methods.
fn stand_ins() -> Guard<HashMap<InstanceId, InstanceId>> {
    SHARED.navigation_stand_ins.lock()
}

pub(super) fn free_stand_ins(is_needless: impl Fn(InstanceId) -> bool) {
    let needless: Vec<_> = stand_ins().extract_if(|target, _| is_needless(*target)).collect();
    needless.into_iter().for_each(|(_, id)| Gd::<TheatreNavigation>::from_instance_id(id).free());
}

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreNavigation {
    target: InstanceId,
    server: Server,
}

#[godot_api]
impl TheatreNavigation {
    /// Gives null for anything but a region or a server, so that the script's call fails as it would have.
    #[func]
    fn of(receiver: Variant) -> Option<Gd<Self>> {
        let classes = ["NavigationRegion2D", "NavigationRegion3D", "NavigationServer2D", "NavigationServer3D"];
        let object =
            receiver.try_to::<Gd<Object>>().ok().filter(|it| classes.iter().any(|class| it.is_class(*class)))?;
        let (target, server) = (object.instance_id(), Server::of(&object));
        let id = *stand_ins().entry(target).or_insert_with(|| Gd::from_object(Self { target, server }).instance_id());
        Gd::try_from_instance_id(id).ok()
    }

    /// Is like `of`, but returns any other receiver as it is, because an object of the game may have a member of the
    /// same name.
    #[func]
    fn of_any(receiver: Variant) -> Variant {
        Self::of(receiver.clone()).map_or(receiver, |stand_in| stand_in.to_variant())
    }

    /// Is like `of_any`, with the static type that a call by name needs.
    #[func]
    fn of_object(receiver: Variant) -> Option<Gd<Object>> {
        Self::of_any(receiver).try_to().ok()
    }

    #[func]
    fn bake_navigation_mesh(&self, #[opt(default = true)] on_thread: bool) {
        self.bake_region("bake_navigation_mesh", on_thread);
    }

    #[func]
    fn bake_navigation_polygon(&self, #[opt(default = true)] on_thread: bool) {
        self.bake_region("bake_navigation_polygon", on_thread);
    }

    #[func]
    fn is_baking(&self) -> bool {
        bakes::is_baking(self.server, &self.region_mesh())
    }

    #[func]
    fn is_baking_navigation_mesh(&self, mesh: Variant) -> bool {
        bakes::is_baking(self.server, &mesh)
    }

    #[func]
    fn is_baking_navigation_polygon(&self, polygon: Variant) -> bool {
        bakes::is_baking(self.server, &polygon)
    }

    #[func]
    fn bake_from_source_geometry_data_async(&self, mesh: Variant, geometry: Variant, callback: Callable) {
        bakes::bake(self.server, mesh, geometry, callback, true);
    }

    #[func]
    fn map_force_update(&self, map: Rid) {
        map_builds::force_update(self.server, map);
    }

    #[func]
    fn set_active(&self, is_active: bool) {
        map_builds::set_active(self.server, is_active);
    }
}

impl TheatreNavigation {
    fn region(&self) -> Option<Gd<Node>> {
        Gd::try_from_instance_id(self.target).ok()
    }

    fn region_mesh(&self) -> Variant {
        let property = self.server.choose("navigation_polygon", "navigation_mesh");
        self.region().map(|region| region.get(property)).unwrap_or_default()
    }

    fn bake_region(&self, method: &str, on_thread: bool) {
        let (Some(mut region), mesh) = (self.region(), self.region_mesh()) else { return };
        // The engine reports these mistakes.
        if !is_main_thread() || !mesh.booleanize() {
            region.call(method, &[on_thread.to_variant()]);
            return;
        }
        let geometry = bakes::new_geometry(self.server);
        self.server.call("parse_source_geometry_data", &[mesh.clone(), geometry.clone(), region.to_variant()]);
        let finished = region.callable("emit_signal").bind(&[StringName::from("bake_finished").to_variant()]);
        bakes::bake(self.server, mesh, geometry, finished, on_thread);
    }
}
