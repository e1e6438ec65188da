//! Builds a visual shader's graph.

use godot::classes::shader::Mode;
use godot::classes::visual_shader::Type as Function;
use godot::classes::{VisualShader, VisualShaderNode};
use godot::prelude::*;
use theatre_engine::value::{Class, Decoder, within};
use theatre_schema::{Error, Result, ShaderGraphLink, ShaderGraphNode, ShaderKind, VisualShaderCreateRequest};

type Functions = &'static [(&'static str, Function)];

const SURFACE: Functions =
    &[("vertex", Function::VERTEX), ("fragment", Function::FRAGMENT), ("light", Function::LIGHT)];
const PARTICLES: Functions = &[
    ("start", Function::START),
    ("process", Function::PROCESS),
    ("collide", Function::COLLIDE),
    ("start_custom", Function::START_CUSTOM),
    ("process_custom", Function::PROCESS_CUSTOM),
];

pub(super) fn build(request: &VisualShaderCreateRequest) -> Result<Gd<VisualShader>> {
    let (mode, functions): (_, Functions) = match request.shader_mode() {
        ShaderKind::Spatial | ShaderKind::Unspecified => (Mode::SPATIAL, SURFACE),
        ShaderKind::CanvasItem => (Mode::CANVAS_ITEM, SURFACE),
        ShaderKind::Particles => (Mode::PARTICLES, PARTICLES),
        ShaderKind::Sky => (Mode::SKY, &[("sky", Function::SKY)]),
        ShaderKind::Fog => (Mode::FOG, &[("fog", Function::FOG)]),
    };
    let mut shader = VisualShader::new_gd();
    shader.set_mode(mode);
    for (index, node) in request.nodes.iter().enumerate() {
        add(&mut shader, functions, node).map_err(within(format!("nodes[{index}]")))?;
    }
    for (index, link) in request.connections.iter().enumerate() {
        connect(&mut shader, functions, link).map_err(within(format!("connections[{index}]")))?;
    }
    Ok(shader)
}

fn function(functions: Functions, name: &str) -> Result<Function> {
    let found = functions.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, function)| *function).ok_or_else(|| {
        let names: Vec<_> = functions.iter().map(|(name, _)| *name).collect();
        Error::invalid(format!("This kind of shader has no function `{name}`."))
            .suggest(format!("It has {}.", names.join(", ")))
    })
}

fn add(shader: &mut Gd<VisualShader>, functions: Functions, spec: &ShaderGraphNode) -> Result<()> {
    let (function, id) = (function(functions, &spec.shader_function)?, spec.node_id as i32);
    if shader.get_node_list(function).contains(id) {
        return Err(Error::invalid(format!("The id {id} is taken.")));
    }
    let position = match spec.position[..] {
        [] => Vector2::ZERO,
        [x, y] => Vector2::new(x, y),
        _ => return Err(Error::invalid("`position` is [x, y].")),
    };
    let class = format!("VisualShaderNode{}", spec.r#type.trim_start_matches("VisualShaderNode"));
    let node = Class::create::<VisualShaderNode>(&class, &["VisualShaderNode"])?;
    shader.add_node(function, &node, position, id);
    Decoder::WITHOUT_NODES.assign(&node.clone().upcast(), &spec.properties, &mut |_| Ok(()))?;
    if node.is_class("VisualShaderNodeInput") && node.clone().call("get_input_real_name", &[]).to_string().is_empty() {
        return Err(Error::invalid(format!("`{}` has no input `{}`.", spec.shader_function, node.get("input_name")))
            .suggest("Set `input_name` to a built-in in lower case, such as uv or time."));
    }
    Ok(())
}

fn connect(shader: &mut Gd<VisualShader>, functions: Functions, link: &ShaderGraphLink) -> Result<()> {
    let function = function(functions, &link.shader_function)?;
    let [from, output, to, input] = [link.from_node, link.from_port, link.to_node, link.to_port]
        .map(|number| number.try_into().unwrap_or(i32::MAX));
    if let Some(missing) = [from, to].into_iter().find(|id| !shader.get_node_list(function).contains(*id)) {
        return Err(Error::invalid(format!("`{}` has no node {missing}.", link.shader_function)));
    }
    if !shader.can_connect_nodes(function, from, output, to, input) {
        return Err(Error::invalid(format!("Port {output} of node {from} cannot feed port {input} of node {to}."))
            .suggest("Both ports have to exist, suit each other's type, and make no loop."));
    }
    shader.connect_nodes(function, from, output, to, input);
    Ok(())
}
