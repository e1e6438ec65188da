//! The `project.godot` of a new project.

use std::path::Path;

use theatre_schema::Renderer;
use theatre_text::Config;

/// The settings name no Godot version, so that any Godot 4 opens the project without asking to convert it.
pub fn first_settings(folder: &Path, name: &str, renderer: Renderer) -> String {
    let own_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = if name.trim().is_empty() { &own_name } else { name };
    let mut settings = Config::parse("config_version=5\n").unwrap_or_default();
    let (feature, methods): (_, &[_]) = match renderer {
        Renderer::ForwardPlus => ("Forward Plus", &[]),
        Renderer::Mobile => ("Mobile", &[("", "mobile")]),
        Renderer::GlCompatibility => ("GL Compatibility", &[(".mobile", "gl_compatibility"), ("", "gl_compatibility")]),
    };
    settings.set("application/config/features", &format!("PackedStringArray(\"{feature}\")"));
    settings.set("application/config/name", &format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")));
    for (platform, method) in methods {
        settings.set(&format!("rendering/renderer/rendering_method{platform}"), &format!("\"{method}\""));
    }
    settings.text()
}
