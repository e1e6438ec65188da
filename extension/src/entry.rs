//! The calls that the engine makes into the library.
#![allow(unsafe_code)]

use godot::classes::Engine;
use godot::init::{ExtensionLibrary, InitStage, gdextension};
use godot::obj::Singleton;

use crate::{game, probes};

struct Theatre;

// SAFETY: gdext requires a compatible engine, which `compatibility_minimum` in the .gdextension file ensures.
#[gdextension]
unsafe impl ExtensionLibrary for Theatre {
    fn on_stage_init(stage: InitStage) {
        match stage {
            InitStage::Scene if !Engine::singleton().is_editor_hint() => {
                theatre_background::stay_loaded();
                game::prepare();
            }
            InitStage::Editor if Engine::singleton().is_editor_hint() => theatre_director::prepare(),
            InitStage::MainLoop => {
                game::start();
                probes::start();
            }
            _ => {}
        }
    }

    fn on_main_loop_frame() {
        probes::frame_ended();
        game::on_frame();
        probes::frame_begins();
        theatre_director::on_frame();
    }

    fn on_stage_deinit(stage: InitStage) {
        if matches!(stage, InitStage::MainLoop | InitStage::Scene) {
            probes::finish();
            game::finish();
            theatre_director::finish();
        }
    }
}
