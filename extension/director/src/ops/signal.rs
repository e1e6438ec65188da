//! The `signal` tool.

use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use godot::register::info::MethodFlags;
use theatre_engine::value::{Class, Target, decode_plain, entry_name, items_at, within};
use theatre_schema::engine::DirectorSignalHandler;
use theatre_schema::{
    ChangedConnection, Error, Result, SignalConnectRequest, SignalDisconnectRequest, SignalListRequest,
    SignalListResult, did_you_mean,
};

use crate::steps::Step;
use crate::stored::Stored;
use crate::transaction::Transaction;
use crate::tree::{self, Connection, path_of};

impl DirectorSignalHandler for Transaction {
    fn signal_connect(&mut self, request: SignalConnectRequest) -> Result<ChangedConnection> {
        let SignalConnectRequest { signal_name, method_name, .. } = &request;
        let (root, source) = self.edit_node(&request.scene_path, &request.source_path)?;
        let (_, target) = self.edit_node(&request.scene_path, &request.target_path)?;
        let emitted = arguments(&member(&source, source.get_signal_list(), "signal", signal_name)?).len();
        let method = member(&target, target.get_method_list(), "method", method_name)?;
        if existing(&source, signal_name, &target, method_name).is_some() {
            return Err(Error::invalid(format!("`{signal_name}` is connected to `{method_name}` already."))
                .suggest("To change its flags or binds, disconnect it first."));
        }
        let kept = emitted.checked_sub(request.unbinds as usize);
        let kept =
            kept.ok_or_else(|| Error::invalid(format!("`{signal_name}` has only {emitted} arguments to drop.")))?;
        let parameters = arguments(&method);
        let optional = items_at(&method, "default_args").len();
        let variadic = method.get_or_nil("flags").try_to().unwrap_or(0_i64) as u64 & MethodFlags::VARARG.ord() != 0;
        let (passed, most) = (kept + request.binds.len(), parameters.len());
        if passed + optional < most || passed > most && !variadic {
            let message = format!("`{method_name}` takes {most} arguments, and would be given {passed}.");
            return Err(Error::invalid(message)
                .suggest(format!("`{signal_name}` sends {emitted}; `binds` adds more and `unbinds` drops some.")));
        }
        let mut binds = VarArray::new();
        for (index, bind) in request.binds.iter().enumerate() {
            let parameter = parameters.get(kept + index).cloned().unwrap_or_else(Target::any);
            binds.push(&decode_plain(bind, &parameter).map_err(within(format!("binds[{index}]")))?);
        }
        let callable = tree::callable(&target, method_name, &binds, request.unbinds as usize);
        let flags = i64::from(request.flags) | ConnectFlags::PERSIST.ord() as i64;
        let signal = Signal::from_object_signal(&source, signal_name);
        self.apply(Step::Connect(Connection { signal, callable, flags }));
        Ok(changed(&root, [&source, &target], request.signal_name, request.method_name))
    }

    fn signal_disconnect(&mut self, request: SignalDisconnectRequest) -> Result<ChangedConnection> {
        let SignalDisconnectRequest { signal_name, method_name, .. } = &request;
        let root = self.edit_scene(&request.scene_path)?;
        let (source, target) = (tree::find(&root, &request.source_path)?, tree::find(&root, &request.target_path)?);
        let connection = existing(&source, signal_name, &target, method_name).ok_or_else(|| {
            Error::invalid(format!("`{signal_name}` is not connected to `{method_name}`."))
                .suggest("signal_list shows the scene's connections.")
        })?;
        if connection.is_inherited() {
            return Err(Error::invalid("This connection comes from an instanced or inherited scene.")
                .suggest("Disconnect it in that scene."));
        }
        self.apply(Step::Disconnect(connection));
        Ok(changed(&root, [&source, &target], request.signal_name, request.method_name))
    }

    fn signal_list(&mut self, request: SignalListRequest) -> Result<SignalListResult> {
        let stored = Stored::of(self.read_scene(&request.scene_path)?)?;
        let mut connections = stored.connections();
        if !request.node_path.is_empty() {
            let path = path_of(&stored.root, &tree::find(&stored.root, &request.node_path)?);
            connections.retain(|connection| connection.source_path == path || connection.target_path == path);
        }
        Ok(SignalListResult { connections })
    }
}

fn changed(root: &Gd<Node>, ends: [&Gd<Node>; 2], signal_name: String, method_name: String) -> ChangedConnection {
    let [source_path, target_path] = ends.map(|end| path_of(root, end));
    ChangedConnection { source_path, signal_name, target_path, method_name, changes: None }
}

fn existing(source: &Gd<Node>, signal: &str, target: &Gd<Node>, method: &str) -> Option<Connection> {
    Connection::from(source).into_iter().find(|Connection { signal: sent, callable, .. }| {
        sent.name() == signal
            && callable.object_id() == Some(target.instance_id())
            && callable.method_name().is_some_and(|name| name == method)
    })
}

/// The entry for `name` in a node's list of signals or methods.
fn member(node: &Gd<Node>, list: Array<VarDictionary>, kind: &str, name: &str) -> Result<VarDictionary> {
    // A script's method is listed after the engine method that it overrides.
    list.iter_shared().filter(|info| entry_name(info) == name).last().ok_or_else(|| {
        let names: Vec<_> = list.iter_shared().map(|info| entry_name(&info)).collect();
        let broken = Class::of(node).script.filter(|s| s.get_instance_base_type().is_empty());
        let hint = match broken {
            Some(script) => Some(format!("{} does not compile; project_reload says why.", script.get_path())),
            None => did_you_mean(name, names.iter().map(String::as_str)),
        };
        Error::invalid(format!("{} ({}) has no {kind} `{name}`.", node.get_name(), tree::type_of(node)))
            .suggest(hint.unwrap_or("Declare it in the node's script first.".into()))
    })
}

/// The arguments of an entry in a list of signals or methods.
pub(super) fn argument_infos(info: &VarDictionary) -> Vec<VarDictionary> {
    items_at(info, "args").iter().filter_map(|argument| argument.try_to().ok()).collect()
}

fn arguments(info: &VarDictionary) -> Vec<Target> {
    argument_infos(info).iter().map(Target::from_info).collect()
}
