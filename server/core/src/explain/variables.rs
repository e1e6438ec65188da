//! Works out what a script variable is for from how the scripts use it. A variable's name plays no part.

use serde::Deserialize;
use theatre_gdscript::{Definition, Index, Node, Syntax};

use super::code::Code;

/// How many local variables and constants a value is followed through.
const MOST_STEPS: u32 = 4;

/// A member variable of a script that some node or object has.
#[derive(Default, Deserialize)]
pub struct Variable {
    pub script: String,
    pub name: String,
    /// Whether it changed in an object that several places hold.
    pub is_shared: bool,
    /// Whether it held such an object before those places did.
    pub is_keeper: bool,
}

impl Variable {
    /// Whether this variable is one of `members`, each of which is the script that declares it and its name.
    pub(super) fn is_among(&self, code: &Code, members: &[(String, String)]) -> bool {
        let declared_in = self.declaration(&code.index).map(|it| it.script().path());
        members.iter().any(|(script, name)| *name == self.name && Some(script.as_str()) == declared_in)
    }

    /// Whether scripts both take items from this array and put items into it.
    pub(super) fn is_pool(&self, code: &Code) -> bool {
        let references = self.references(&code.index).into_iter();
        let methods: Vec<_> =
            references.filter_map(|it| it.parent()?.as_call().filter(|call| call.receiver == Some(it))).collect();
        let calls = |names: &[&str]| methods.iter().any(|call| names.contains(&call.name));
        calls(&["pop_back", "pop_front", "pop_at"]) && calls(&["append", "push_back", "push_front", "insert"])
    }

    /// Whether this variable is one of `speeds`, which is the result of `speed_operands`.
    pub(super) fn is_speed(&self, code: &Code, speeds: &[Node]) -> bool {
        speeds.iter().any(|it| it.name() == Some(&self.name) && self.is_meant_by(&code.index, *it))
    }

    /// Whether scripts only hand this variable's object on or copy it, and never use a member of it.
    pub(super) fn is_template(&self, code: &Code) -> bool {
        let copies = |parent: Node| parent.as_call().is_some_and(|call| call.name.starts_with("duplicate"));
        let is_used = |it: &Node| it.parent().is_some_and(|parent| parent.receiver() == Some(*it) && !copies(parent));
        code.doubt.is_none() && !self.references(&code.index).iter().any(is_used)
    }

    /// Whether no other class uses this variable, either itself or through a function that returns a value.
    pub(super) fn is_private(&self, code: &Code) -> bool {
        let index = &code.index;
        let is_used_outside = |member: Node| {
            let named = member.name().into_iter().flat_map(|name| index.nodes_named(name));
            let mut outside = named.filter(|it| it.receiver().is_some_and(|it| it.syntax() != Syntax::SelfObject));
            outside.any(|it| index.definition(it).declaration().is_none_or(|declaration| declaration == member))
        };
        let returns = |member: &Node| member.descendants().any(|it| matches!(it.syntax(), Syntax::Return(Some(_))));
        let readers = self.references(index).into_iter().filter_map(Node::enclosing_member).filter(returns);
        self.declaration(index).is_some_and(|declaration| !readers.chain([declaration]).any(is_used_outside))
    }

    /// An object's `script` is a file, so its class may be one of that file's inner classes.
    fn declaration<'a>(&self, index: &'a Index) -> Option<Node<'a>> {
        let mut classes = index.script(&self.script)?.nodes().filter(|it| it.as_class().is_some());
        classes.find_map(|class| index.member(class, &self.name).declaration())
    }

    fn references<'a>(&self, index: &'a Index) -> Vec<Node<'a>> {
        index.nodes_named(&self.name).filter(|it| it.is_reference() && self.is_meant_by(index, *it)).collect()
    }

    /// A member of an object whose type is not known may be this variable too.
    fn is_meant_by(&self, index: &Index, reference: Node) -> bool {
        let definition = index.definition(reference);
        definition == Definition::Unknown
            || definition.declaration().is_some_and(|it| Some(it) == self.declaration(index))
    }
}

/// The references whose values are assigned to a velocity or added to a position.
pub(super) fn speed_operands(code: &Code) -> Vec<Node<'_>> {
    let writes = |properties| code.engine_references(properties).into_iter().filter_map(Node::written_by);
    let steps = writes(&["position", "global_position"]).filter(|it| matches!(it.operator, "+=" | "-="));
    writes(&["velocity", "linear_velocity"])
        .chain(steps)
        .flat_map(|it| operands(&code.index, it.value, MOST_STEPS))
        .collect()
}

/// The references from which arithmetic alone computes a value. A call such as `sin` or `min` ends the search.
fn operands<'a>(index: &'a Index, value: Node<'a>, steps_left: u32) -> Vec<Node<'a>> {
    let of_all = |parts: Vec<Node<'a>>| parts.into_iter().flat_map(|part| operands(index, part, steps_left)).collect();
    match value.syntax() {
        Syntax::Binary { left, operator: "+" | "-" | "*", right } => of_all(vec![left, right]),
        Syntax::Binary { left: inner, operator: "/", .. }
        | Syntax::Unary { operand: inner, .. }
        | Syntax::Parenthesized(inner) => of_all(vec![inner]),
        Syntax::Ternary { if_true, if_false, .. } => of_all(vec![if_true, if_false]),
        Syntax::Call(call) if matches!(call.name, "Vector2" | "Vector3") => of_all(call.arguments),
        Syntax::Name(_) | Syntax::Member { .. } => {
            let variable = index.definition(value).declaration().and_then(Node::as_variable);
            let followed = variable.filter(|it| steps_left > 0 && (it.is_constant || it.node.is_statement()));
            match followed.and_then(|it| it.value) {
                Some(initial) => operands(index, initial, steps_left - 1),
                None => vec![value],
            }
        }
        _ => Vec::new(),
    }
}
