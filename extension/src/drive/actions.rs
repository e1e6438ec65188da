//! Carries out `spatial_action`. Each change to the game is recorded, so that a replay can repeat it.

use godot::classes::{CanvasItem, PackedScene};
use godot::prelude::*;
use prost::Message;
use theatre_engine::value::{Decoder, Limits, Target, entry_name, within};
use theatre_schema::engine::{Rpc, SpatialActionHandler};
use theatre_schema::*;
use theatre_schema::{Error, Property, Result, Variant as Value};
use theatre_storage::spool::{AGENT, SECRET_MASK};

use super::Driver;
use super::code::{Formula, Program};
use super::input::{self, Delivery, Input, MouseGoal};
use super::portable::Portable;
use crate::clock::{frame, process_frame};
use crate::objects::{self, describe};
use crate::paths::{path_of, resolve};
use crate::{enums, replay, secrets};

type Variant = godot::builtin::Variant;

impl SpatialActionHandler for Driver<'_> {
    fn teleport(&mut self, request: TeleportRequest) -> Result<Acted> {
        let mut node = resolve(&request.node)?;
        let position = parse_position(&node, &request.position)?;
        let previous = node.get("global_position");
        self.record("teleport", &request);
        node.set("global_position", &position);
        if let Some(degrees) = request.rotation_deg {
            let property = match &node {
                node if node.is_class("Node3D") => "global_rotation_degrees:y",
                node if node.is_class("Node2D") => "global_rotation_degrees",
                _ => "rotation_degrees",
            };
            node.set_indexed(property, &degrees.to_variant());
        }
        update_transform(&node.clone().upcast());
        node.reset_physics_interpolation();
        Ok(acted([("previous_position", previous), ("new_position", node.get("global_position"))]))
    }

    fn set_property(&mut self, request: SetPropertyRequest) -> Result<Acted> {
        let (node, portable) = (objects::resolve(&request.node)?, Portable::default());
        let read = || {
            if node.is_instance_valid() {
                describe(&node.get_indexed(&request.property), Limits::FULL)
            } else {
                Value::default()
            }
        };
        let previous = read();
        let enumeration = enums::at(&node, &request.property);
        let property = Property { name: request.property.clone(), value: request.value.clone() };
        // The guard may be called more than once, but one record is enough.
        let mut unrecorded = Some(request.clone());
        let find = |reference: &str| portable.find(reference);
        Decoder::with_nodes(&resolve).with_objects(&find).assign(&node, &[property], &mut |_| {
            if let Some(request) = unrecorded.take() {
                let (node, value) = (portable.target(&request.node), request.value.map(|it| portable.value(&it)));
                self.record("set_property", &SetPropertyRequest { node, value, ..request });
            }
            Ok(())
        })?;
        update_transform(&node);
        let mut acted = acted([("property", request.property.to_variant())]);
        acted.details.extend([Property::new("previous_value", previous), Property::new("new_value", read())]);
        Ok(Acted { enumeration, notes: portable.notes(), ..acted })
    }

    fn call_method(&mut self, request: CallMethodRequest) -> Result<Acted> {
        let (mut node, portable) = (objects::resolve(&request.node)?, Portable::default());
        let arguments = arguments(&node, "method", &node.get_method_list(), &request.method, &request.args, &portable)?;
        let (target, args) = (portable.target(&request.node), portable.values(&request.args));
        self.record("call_method", &CallMethodRequest { node: target, args, ..request.clone() });
        replay::prepare_sounds_for(&request.method);
        let returned = node.try_call(&request.method, &arguments).map_err(|cause| {
            Error::invalid(cause.to_string().lines().last().unwrap_or_default().trim()).suggest("Check `args`.")
        })?;
        update_transform(&node);
        let acted = acted([("method", request.method.to_variant()), ("return_value", returned)]);
        Ok(Acted { notes: portable.notes(), ..acted })
    }

    fn emit_signal(&mut self, request: EmitSignalRequest) -> Result<Acted> {
        let (mut node, portable) = (objects::resolve(&request.node)?, Portable::default());
        let arguments = arguments(&node, "signal", &node.get_signal_list(), &request.signal, &request.args, &portable)?;
        let (target, args) = (portable.target(&request.node), portable.values(&request.args));
        self.record("emit_signal", &EmitSignalRequest { node: target, args, ..request.clone() });
        node.try_emit_signal(&request.signal, &arguments).map_err(Error::invalid)?;
        Ok(Acted { notes: portable.notes(), ..acted([("signal", request.signal.to_variant())]) })
    }

    fn spawn_node(&mut self, request: SpawnNodeRequest) -> Result<Acted> {
        let mut parent = resolve(&request.parent)?;
        let name = request.name.as_str();
        if !name.is_empty() && (GString::from(name).validate_node_name() != name || parent.has_node(name)) {
            return Err(Error::invalid(format!("The name `{name}` is taken, or has one of . : @ / \" %."))
                .suggest("Give another name, or leave `name` out."));
        }
        let scene: Gd<PackedScene> = theatre_engine::value::load(&request.scene_path)?;
        let mut node = scene.instantiate().ok_or_else(|| {
            Error::invalid(format!("{} cannot be instantiated.", request.scene_path)).suggest("`game` logs says why.")
        })?;
        // The node is placed before it enters the tree, so that its `_ready` sees the position.
        if !request.position.is_empty() {
            let position = parse_position(&node, &request.position).inspect_err(|_| node.clone().free())?;
            node.set("position", &local_to(&parent, position));
        }
        if !name.is_empty() {
            node.set_name(name);
        }
        self.record("spawn_node", &request);
        parent.add_child_ex(&node).force_readable_name(true).done();
        let path = if node.is_instance_valid() { path_of(&node) } else { String::new() };
        Ok(acted([("node_path", path.to_variant()), ("scene_path", scene.get_path().to_variant())]))
    }

    fn remove_node(&mut self, request: RemoveNodeRequest) -> Result<Acted> {
        let mut node = resolve(&request.node)?;
        let mut parent = node.get_parent().ok_or_else(|| {
            Error::invalid("The root window cannot be removed.").suggest("End the game with `game` stop.")
        })?;
        let details = [("removed_path", path_of(&node).to_variant()), ("removed_class", node.get_class().to_variant())];
        self.record("remove_node", &request);
        node.queue_free();
        parent.remove_child(&node);
        Ok(acted(details))
    }

    fn action_press(&mut self, request: ActionPressRequest) -> Result<Acted> {
        self.inject([Input::Send(input::action(&request.input_action, request.strength)?)])?;
        Ok(acted([("action_name", request.input_action.to_variant()), ("strength", request.strength.to_variant())]))
    }

    fn action_release(&mut self, request: ActionReleaseRequest) -> Result<Acted> {
        self.drive.injector.release_action(&request.input_action)?;
        self.drive.take_over();
        Ok(acted([("action_name", request.input_action.to_variant())]))
    }

    fn inject_key(&mut self, request: InjectKeyRequest) -> Result<Acted> {
        let press = input::key(&request.keycode)?.echoed(request.echo);
        let keycode = if secrets::has_focus() { SECRET_MASK } else { &request.keycode };
        self.inject([Input::Send(if request.pressed { press } else { press.released() })])?;
        Ok(acted([("keycode", keycode.to_variant()), ("pressed", request.pressed.to_variant())]))
    }

    fn inject_mouse_button(&mut self, request: InjectMouseButtonRequest) -> Result<Acted> {
        let position =
            if request.position.is_empty() { None } else { Some(input::point(&request.position, "position")?) };
        let movement = position.map(|position| Input::MoveTo(MouseGoal::Point(position), 1.0));
        let click = self.inject(
            movement.into_iter().chain([Input::Button(input::mouse_button(request.button()), request.pressed)]),
        )?;
        let button = request.button().as_str_name().trim_start_matches("POINTER_BUTTON_").to_lowercase();
        let position = position.unwrap_or_else(|| self.drive.injector.mouse_position());
        let details = [
            ("button", button.to_variant()),
            ("pressed", request.pressed.to_variant()),
            ("position", position.to_variant()),
        ];
        Ok(Acted { click, ..acted(details) })
    }

    fn eval(&mut self, request: EvalRequest) -> Result<Acted> {
        let node = if request.node.is_empty() { None } else { Some(objects::resolve(&request.node)?) };
        let portable = Portable::default();
        let logged = || EvalRequest {
            node: portable.target(&request.node),
            expression: portable.code(&request.expression, true),
            script: portable.code(&request.script, false),
            ..request
        };
        let acted = match (request.expression.trim().is_empty(), request.script.trim().is_empty()) {
            (false, true) => {
                let mut formula = Formula::parse_for_now(&request.expression, node)?;
                if self.drive.getters.may_run_in(formula.script()) {
                    self.record("eval", &logged());
                }
                acted([("value", formula.evaluate()?)])
            }
            (true, false) => {
                let mut program = Program::compile(&request.script, node)?;
                self.record("eval", &logged());
                let mut acted = acted([("value", program.run()?)]);
                if !program.output.is_empty() {
                    let lines = Value::list(program.output.into_iter().map(Value::text));
                    acted.details.push(Property::new("output", lines));
                }
                acted
            }
            _ => return Err(Error::invalid("`eval` takes `expression` or `script`.").suggest("Give just one of them.")),
        };
        Ok(Acted { notes: portable.notes(), ..acted })
    }
}

impl Driver<'_> {
    /// Records an action. Call it before the change is made, because the change may crash the game.
    fn record<R: Rpc + std::fmt::Debug>(&self, action: &str, request: &R) {
        self.drive.injector.log.deliver_waiting();
        let data = Request { id: 0, method: R::METHOD.into(), body: request.encode_to_vec() }.encode_to_vec();
        let row = InputRow {
            kind: AGENT.into(),
            name: action.into(),
            data,
            process_frame: Some(process_frame()),
            ..InputRow::default()
        };
        self.drive.injector.log.writer.write_action(row, format!("{request:?}"));
    }

    fn inject(&mut self, inputs: impl IntoIterator<Item = Input>) -> Result<Option<Click>> {
        self.drive.take_over();
        let delivery = Delivery::for_an_action();
        inputs.into_iter().try_fold(None, |_, input| self.drive.injector.deliver(input, delivery))
    }
}

/// Builds an action's result. The server fills in the other fields.
fn acted<const N: usize>(details: [(&str, Variant); N]) -> Acted {
    let details = details.map(|(name, value)| Property::new(name, describe(&value, Limits::FULL)));
    Acted { frame: frame(), details: details.into(), ..Acted::default() }
}

fn parse_position(node: &Gd<Node>, numbers: &[f64]) -> Result<Variant> {
    let numbers: Vec<_> = numbers.iter().map(|number| *number as f32).collect();
    let is_flat = node.is_class("Node2D") || node.is_class("Control");
    let wrong =
        |form: &str| Error::invalid(format!("That is not a valid position for a {}.", node.get_class())).suggest(form);
    match numbers[..] {
        _ if !numbers.iter().all(|number| number.is_finite()) => Err(wrong("Give finite numbers.")),
        [x, y, z] if node.is_class("Node3D") => Ok(Vector3::new(x, y, z).to_variant()),
        [x, y] | [x, y, 0.0] if is_flat => Ok(Vector2::new(x, y).to_variant()),
        _ if is_flat => Err(wrong("Give [x, y].")),
        _ if node.is_class("Node3D") => Err(wrong("Give [x, y, z].")),
        _ => Err(wrong("Only a Node2D, a Node3D or a Control has a position.")),
    }
}

fn local_to(parent: &Gd<Node>, global: Variant) -> Variant {
    match (parent.clone().try_cast::<Node3D>(), parent.clone().try_cast::<CanvasItem>()) {
        (Ok(parent), _) => global.try_to().map_or(global.clone(), |point| parent.to_local(point).to_variant()),
        (_, Ok(parent)) => global
            .try_to::<Vector2>()
            .map_or(global.clone(), |point| (parent.get_global_transform().affine_inverse() * point).to_variant()),
        _ => global,
    }
}

/// Tells physics about a move at once. Otherwise the next tick would put a rigid body back where it was.
fn update_transform(object: &Gd<Object>) {
    if object.is_instance_valid()
        && let Ok(mut node) = object.clone().try_cast::<Node>()
        && node.is_inside_tree()
        && node.has_method("force_update_transform")
    {
        node.call("force_update_transform", &[]);
    }
}

/// Decodes the arguments of the method or signal `name`, which `members` should list.
fn arguments(
    node: &Gd<Object>,
    what: &str,
    members: &Array<VarDictionary>,
    name: &str,
    given: &[Value],
    portable: &Portable,
) -> Result<Vec<Variant>> {
    const VARARG: i64 = 16;
    // If a script overrides a member of the engine, the script's member is listed last.
    let info = members.iter_shared().filter(|info| entry_name(info) == name).last().ok_or_else(|| {
        let names: Vec<_> = members.iter_shared().map(|info| entry_name(&info)).collect();
        Error::invalid(format!("`{}` has no {what} `{name}`.", objects::label(node))).suggest(
            did_you_mean(name, names.iter().map(String::as_str))
                .unwrap_or("`spatial_inspect` lists the node's members.".into()),
        )
    })?;
    let list = |key| info.get_or_nil(key).try_to::<AnyArray>().map_or(Vec::new(), |list| list.iter_shared().collect());
    let parameters: Vec<VarDictionary> = list("args").iter().filter_map(|parameter| parameter.try_to().ok()).collect();
    let fewest = parameters.len().saturating_sub(list("default_args").len());
    let takes_any = info.get_or_nil("flags").try_to::<i64>().is_ok_and(|flags| flags & VARARG != 0);
    if given.len() < fewest || given.len() > parameters.len() && !takes_any {
        let described = parameters.iter().zip(0..).map(|(parameter, index)| {
            let mark = if index < fewest { "" } else { "?" };
            format!("{}{mark}: {}", entry_name(parameter), Target::from_info(parameter).type_name())
        });
        return Err(Error::invalid(format!("`{name}` does not take {} arguments.", given.len()))
            .suggest(format!("It is {name}({}).", described.collect::<Vec<_>>().join(", "))));
    }
    let find = |reference: &str| portable.find(reference);
    let decoder = Decoder::with_nodes(&resolve).with_objects(&find);
    let decode = |(index, value): (usize, &Value)| {
        let target = parameters.get(index).map_or_else(Target::any, Target::from_info);
        decoder.decode(value, &target).map_err(within(format!("args[{index}]")))
    };
    given.iter().enumerate().map(decode).collect()
}
