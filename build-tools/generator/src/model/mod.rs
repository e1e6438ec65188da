//! The schema as plain values.

mod annotations;
mod fields;

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use heck::ToSnakeCase;
use prost_reflect::{DescriptorPool, MessageDescriptor, MethodDescriptor, ServiceDescriptor};

use self::annotations::{Annotation, choice, comment};
pub(crate) use self::fields::{Field, Message, Shape};

pub(crate) struct Schema {
    pub(crate) tools: Vec<Tool>,
    /// Every rpc, including those that only the server and the extension use.
    pub(crate) rpcs: Vec<Rpc>,
    pub(crate) tables: Vec<Table>,
    pub(crate) common_params: Vec<Field>,
    /// Each error code and its meaning.
    pub(crate) error_codes: Vec<(String, String)>,
}

pub(crate) struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    /// The parameter that selects the action. It is empty for a tool with a single action.
    pub(crate) selector: String,
    pub(crate) director: bool,
    pub(crate) actions: Vec<Action>,
}

pub(crate) struct Action {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) description: String,
    pub(crate) rpc: Rpc,
    pub(crate) writes: bool,
    pub(crate) destroys: bool,
    pub(crate) budget: u32,
    pub(crate) params: Vec<Field>,
    pub(crate) common_params: Vec<Field>,
    pub(crate) result: Message,
}

#[derive(Clone)]
pub(crate) struct Rpc {
    pub(crate) service: String,
    pub(crate) name: String,
    pub(crate) request: String,
    pub(crate) response: String,
    /// The name of a `Place` value, in lower case and without its prefix.
    pub(crate) place: String,
    pub(crate) wrapped: bool,
    pub(crate) deferred: bool,
}

pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) stored_as: String,
    pub(crate) message: String,
    pub(crate) description: String,
    pub(crate) columns: Vec<Field>,
}

impl Schema {
    pub(crate) fn read(pool: &DescriptorPool) -> Result<Self> {
        let common = pool.get_message_by_name("theatre.CommonParams").context("CommonParams is missing")?;
        let common = Message::read(&common).fields;
        let codes = pool.get_enum_by_name("theatre.ErrorCode").context("ErrorCode is missing")?;
        let error_codes =
            codes.values().map(|code| (choice(&code), comment(&code.parent_file(), code.path()))).collect();
        let mut tools: Vec<_> = pool.services().filter_map(|service| Tool::read(&service, &common)).collect();
        tools.sort_by_key(|tool| (tool.director, tool.name.clone()));
        let tables = pool.all_messages().filter_map(|message| Table::read(&message)).collect();
        let mut rpcs = Vec::new();
        let mut sent = HashSet::new();
        for service in pool.services() {
            for rpc in service.methods().map(|method| Rpc::read(&method)) {
                ensure!(
                    rpc.place == "server" || sent.insert(rpc.request.clone()),
                    "{} needs a request message of its own, because a request's type determines its method",
                    rpc.method()
                );
                rpcs.push(rpc);
            }
        }
        Ok(Self { tools, rpcs, tables, common_params: common, error_codes })
    }
}

impl Tool {
    fn read(service: &ServiceDescriptor, common: &[Field]) -> Option<Self> {
        let options = Annotation::of(&service.options(), "tool");
        let name = options.get("name").text();
        let director = options.get("suite").choice() == Some("director".into());
        (!name.is_empty()).then(|| Self {
            name,
            description: comment(&service.parent_file(), service.path()),
            selector: options.get("selector").text(),
            director,
            actions: service.methods().map(|method| Action::read(&method, director, common)).collect(),
        })
    }
}

impl Action {
    fn read(method: &MethodDescriptor, director: bool, common: &[Field]) -> Self {
        let options = Annotation::of(&method.options(), "op");
        let effect = options.get("effect").choice();
        let writes = effect.is_some();
        let budget = options.get("budget").number().unwrap_or(0.0) as u32;
        let applies = |param: &&Field| match param.name.as_str() {
            "game_id" => !director && !options.get("gameless").flag(),
            "project_path" => director,
            "fill" => options.get("fills").flag(),
            "dry_run" => director && writes,
            _ => budget > 0,
        };
        Self {
            name: method.name().to_snake_case(),
            aliases: options.get("aliases").texts(),
            description: comment(&method.parent_file(), method.path()),
            rpc: Rpc::read(method),
            writes,
            destroys: effect == Some("destroys".into()),
            budget,
            params: Message::read(&method.input()).fields,
            common_params: common.iter().filter(applies).cloned().collect(),
            result: Message::read(&method.output()),
        }
    }
}

impl Rpc {
    fn read(method: &MethodDescriptor) -> Self {
        let service = method.parent_service();
        let options = Annotation::of(&method.options(), "op");
        let place =
            options.get("runs_in").choice().or_else(|| Annotation::of(&service.options(), "served_in").choice());
        Self {
            service: service.name().into(),
            name: method.name().into(),
            request: method.input().name().into(),
            response: method.output().name().into(),
            place: place.unwrap_or("server".into()),
            wrapped: options.get("wrapped").flag(),
            deferred: options.get("deferred").flag(),
        }
    }

    /// The method name in requests to the extension.
    pub(crate) fn method(&self) -> String {
        format!("{}.{}", self.service, self.name)
    }
}

impl Table {
    fn read(message: &MessageDescriptor) -> Option<Self> {
        let name = Annotation::of(&message.options(), "table").text();
        let stored_as = Annotation::of(&message.options(), "stored_as").text();
        (!name.is_empty()).then(|| Self {
            stored_as: if stored_as.is_empty() { name.clone() } else { stored_as },
            name,
            message: message.name().into(),
            description: comment(&message.parent_file(), message.path()),
            columns: Message::read(message).fields,
        })
    }
}
