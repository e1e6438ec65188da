//! A script's functions and statements as lists, in the order in which the probes number them.

use std::collections::HashMap;
use std::ops::Range;

use theatre_gdscript::{FunctionKind, Node, Script, Syntax};
use theatre_instrument::statements::{is_executable, numbered_functions, numbered_statements};

pub(super) struct Outline {
    pub(super) tree: Script,
    pub(super) functions: Vec<Function>,
    pub(super) statements: Vec<Statement>,
}

pub(super) struct Function {
    /// The name in answers, such as `run`, `Inner.run`, `health.set` or `<lambda>`.
    pub(super) name: String,
    /// The length of the part of `name` that names inner classes.
    class_length: usize,
    pub(super) kind: FunctionKind,
    pub(super) line: u32,
    pub(super) parameters: Vec<String>,
    /// All the statements in it, including those of its lambdas.
    pub(super) statements: Range<usize>,
    pub(super) body: Vec<usize>,
    /// For a lambda, the statement that creates it.
    pub(super) made_in: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Return,
    /// `break` or `continue`.
    Jump,
    /// `elif` or `else`. It follows its `if` in the same body.
    Alternative,
    While,
    For,
    Match,
    /// One branch of a `match`.
    Arm,
    Other,
}

pub(super) struct Statement {
    node: usize,
    pub(super) form: Form,
    pub(super) function: usize,
    /// The statement in whose body this one is.
    pub(super) parent: Option<usize>,
    pub(super) body: Vec<usize>,
}

impl Function {
    fn new(function: &theatre_gdscript::Function, statements: Range<usize>, made_in: Option<usize>) -> Self {
        let (node, kind) = (function.node, function.kind);
        let inner_classes = node.ancestors().filter(|it| it.parent().is_some()).filter_map(|it| it.as_class()?.name);
        let class = inner_classes.fold(String::new(), |inner, outer| format!("{outer}.{inner}"));
        let variable = node.parent().and_then(Node::name).unwrap_or_default();
        let name = match kind {
            FunctionKind::Getter => format!("{class}{variable}.get"),
            FunctionKind::Setter => format!("{class}{variable}.set"),
            FunctionKind::Method | FunctionKind::Lambda => format!("{class}{}", function.name.unwrap_or("<lambda>")),
        };
        let parameters = function.parameters.iter().filter_map(|it| it.name()).map(String::from).collect();
        let (class_length, line) = (class.len(), node.line() as u32);
        Self { name, class_length, kind, line, parameters, statements, body: Vec::new(), made_in }
    }

    /// The name without its classes, as a call writes it.
    pub(super) fn short_name(&self) -> &str {
        &self.name[self.class_length..]
    }

    pub(super) fn is_named(&self, typed: &str) -> bool {
        self.name == typed || self.short_name() == typed
    }
}

impl Form {
    fn of(statement: Node) -> Self {
        match statement.syntax() {
            Syntax::Return(_) => Self::Return,
            Syntax::Break | Syntax::Continue => Self::Jump,
            Syntax::Elif { .. } | Syntax::Else => Self::Alternative,
            Syntax::While { .. } => Self::While,
            Syntax::For { .. } => Self::For,
            Syntax::Match { .. } => Self::Match,
            Syntax::MatchArm { .. } => Self::Arm,
            _ => Self::Other,
        }
    }
}

impl Outline {
    pub(super) fn new(tree: Script) -> Self {
        let nodes: Vec<_> = numbered_statements(&tree).collect();
        let statement_around = |node: Node| {
            node.ancestors().skip(1).find_map(|it| nodes.binary_search_by_key(&it.id(), |it| it.id()).ok())
        };
        let (mut functions, mut function_numbers) = (Vec::new(), HashMap::new());
        for function in numbered_functions(&tree) {
            let first = nodes.partition_point(|it| it.id() < function.node.id());
            let count = nodes[first..].partition_point(|it| function.node.contains(*it));
            function_numbers.insert(function.node.id(), functions.len());
            functions.push(Function::new(&function, first..first + count, statement_around(function.node)));
        }
        let mut statements = Vec::<Statement>::new();
        for (index, node) in nodes.iter().enumerate() {
            let function = node.ancestors().find_map(|it| function_numbers.get(&it.id()).copied()).unwrap_or_default();
            let (form, around) =
                (Form::of(*node), statement_around(*node).filter(|it| statements[*it].function == function));
            let parent = if form == Form::Alternative { around.and_then(|it| statements[it].parent) } else { around };
            match parent {
                Some(parent) => statements[parent].body.push(index),
                None => functions[function].body.push(index),
            }
            statements.push(Statement { node: node.id(), form, function, parent, body: Vec::new() });
        }
        Self { tree, functions, statements }
    }

    pub(super) fn node(&self, statement: usize) -> Node<'_> {
        self.tree.node(self.statements[statement].node)
    }

    pub(super) fn line(&self, statement: usize) -> u32 {
        self.node(statement).line() as u32
    }

    /// The last line of the statement without its body.
    pub(super) fn last_line(&self, statement: usize) -> u32 {
        self.tree.line_at(self.node(statement).header_end()) as u32
    }

    pub(super) fn is_executable(&self, statement: usize) -> bool {
        is_executable(self.node(statement))
    }

    /// The statements that can have a probe.
    pub(super) fn executable(&self) -> impl Iterator<Item = usize> {
        (0..self.statements.len()).filter(|index| self.is_executable(*index))
    }

    /// Whether the statement itself, without its body, uses or declares this name.
    pub(super) fn mentions(&self, statement: usize, name: &str) -> bool {
        self.node(statement).own_nodes().any(|node| node.name() == Some(name))
    }

    /// The statements in its body at any depth, except for those in lambdas.
    pub(super) fn descendants(&self, statement: usize) -> Vec<usize> {
        let below = |child: &usize| [*child].into_iter().chain(self.descendants(*child));
        self.statements[statement].body.iter().flat_map(below).collect()
    }

    /// The statements before it in its block.
    pub(super) fn earlier(&self, statement: usize) -> &[usize] {
        let Statement { parent, function, .. } = &self.statements[statement];
        let block = parent.map_or(&self.functions[*function].body, |parent| &self.statements[parent].body);
        &block[..block.partition_point(|sibling| *sibling < statement)]
    }

    /// The parameters and local variables that the statement can see, in the order of their declarations. In a lambda,
    /// this leaves out those that it does not capture, because a probe that named them would keep them alive.
    pub(super) fn locals(&self, statement: usize) -> Vec<String> {
        let node = self.node(statement);
        let Some(function) = node.enclosing_function().map(|function| function.node) else { return Vec::new() };
        let is_used = |name| function.descendants().any(|it| it.syntax() == Syntax::Name(name));
        let variables = node.visible_locals().filter_map(Node::as_variable).filter(|it| !it.is_constant);
        let mut locals: Vec<_> = variables.filter(|it| function.contains(it.node) || is_used(it.name)).collect();
        locals.sort_by_key(|it| it.node.id());
        locals.into_iter().map(|it| it.name.into()).collect()
    }
}
