//! The two navigation servers, which are called by name so that 2D and 3D share their code.

use godot::classes::Engine;
use godot::prelude::*;

#[derive(Clone, Copy)]
pub(super) enum Server {
    TwoD,
    ThreeD,
}

impl Server {
    pub(super) const BOTH: [Self; 2] = [Self::TwoD, Self::ThreeD];

    /// The server of a region, or the server that the object itself is.
    pub(super) fn of(object: &Gd<Object>) -> Self {
        let is_2d = object.is_class("NavigationRegion2D") || object.is_class("NavigationServer2D");
        if is_2d { Self::TwoD } else { Self::ThreeD }
    }

    pub(super) fn choose<T>(self, in_2d: T, in_3d: T) -> T {
        match self {
            Self::TwoD => in_2d,
            Self::ThreeD => in_3d,
        }
    }

    pub(super) fn call(self, method: &str, arguments: &[Variant]) -> Variant {
        let server = Engine::singleton().get_singleton(self.choose("NavigationServer2D", "NavigationServer3D"));
        server.map(|mut server| server.call(method, arguments)).unwrap_or_default()
    }

    pub(super) fn list(self, method: &str, arguments: &[Variant]) -> Vec<Variant> {
        let rids: Array<Rid> = self.call(method, arguments).try_to().unwrap_or_default();
        rids.iter_shared().map(|rid| rid.to_variant()).collect()
    }
}
