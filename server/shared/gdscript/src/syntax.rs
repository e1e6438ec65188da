//! What a node is, with its parts by name.

use gdscript_syntax::SyntaxKind as Kind;

use crate::literal::Literal;
use crate::node::Node;
use crate::script::Token;
use crate::tree::ASSIGNMENT;

#[derive(Clone, Debug, PartialEq)]
pub enum Syntax<'a> {
    /// The script's own class or an inner class. Its children are its members and their annotations.
    Class(Class<'a>),
    /// A method, a lambda, or a property's `get:` or `set(value):`.
    Function(Function<'a>),
    /// A `var`, a `const`, a parameter, a value of an enum, or a `var` in a pattern.
    Variable(Variable<'a>),
    Signal,
    Enum,
    /// The name is without its `@`. An annotation is a sibling before what it annotates.
    Annotation {
        name: &'a str,
    },
    /// A line with `class_name` or `extends`. [`Class`] tells what it declares.
    ClassHeader,
    /// A type as it is written, such as `Array[Enemy]`. Its children are the types in its brackets.
    Type,

    /// Its children are statements and their annotations.
    Block,
    /// The `Elif` and `Else` nodes are among its children.
    If {
        condition: Node<'a>,
    },
    Elif {
        condition: Node<'a>,
    },
    Else,
    While {
        condition: Node<'a>,
    },
    /// The loop is also the declaration of its variable, which [`Node::as_variable`] gives.
    For {
        iterable: Node<'a>,
    },
    Match {
        subject: Node<'a>,
    },
    MatchArm {
        patterns: Vec<Node<'a>>,
    },
    /// An array or dictionary pattern, `..`, `_`, or the `when` that holds a guard.
    Pattern,
    Return(Option<Node<'a>>),
    Break,
    Continue,
    /// `pass` or `breakpoint`.
    Pass,
    Assert,
    Assignment(Assignment<'a>),
    /// A statement that consists of an expression.
    ExpressionStatement(Node<'a>),

    Literal(Literal),
    /// An identifier that stands alone. The name after a dot and the name of a called function are not nodes.
    Name(&'a str),
    SelfObject,
    Super,
    /// `$Node/Path` or `%Unique`, with the path that it passes to `get_node`.
    GetNode(String),
    /// `receiver.name`, where it is not called.
    Member {
        receiver: Node<'a>,
        name: &'a str,
    },
    Subscript {
        receiver: Node<'a>,
        index: Node<'a>,
    },
    /// Any call, including `preload(...)`, `super(...)` and a constructor such as `Vector2(...)`.
    Call(Call<'a>),
    Await(Node<'a>),
    /// `!` is given as `not`.
    Unary {
        operator: &'a str,
        operand: Node<'a>,
    },
    /// `&&` and `||` are given as `and` and `or`. The operator may also be `in` or `not in`.
    Binary {
        left: Node<'a>,
        operator: &'a str,
        right: Node<'a>,
    },
    Ternary {
        if_true: Node<'a>,
        condition: Node<'a>,
        if_false: Node<'a>,
    },
    /// `value is Type` or `value is not Type`.
    TypeTest {
        value: Node<'a>,
        tested: Node<'a>,
    },
    Cast {
        value: Node<'a>,
        target: Node<'a>,
    },
    Parenthesized(Node<'a>),
    Array(Vec<Node<'a>>),
    /// Its children are its entries.
    Dictionary,
    /// In `{ key = value }` the key is a string literal, although it has no quotes.
    DictionaryEntry,

    /// A node that lacks a part because of a syntax error.
    Incomplete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Class<'a> {
    pub node: Node<'a>,
    /// The script's `class_name`, or the name of an inner class.
    pub name: Option<&'a str>,
    /// The path in `extends "path"`, as it is written.
    pub base_path: Option<String>,
    /// The names in `extends Outer.Inner`, or those that follow the path.
    pub base_names: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FunctionKind {
    Method,
    Lambda,
    /// The parent of a getter or a setter is its variable.
    Getter,
    Setter,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function<'a> {
    pub node: Node<'a>,
    pub kind: FunctionKind,
    /// An accessor and most lambdas have no name.
    pub name: Option<&'a str>,
    pub parameters: Vec<Node<'a>>,
    pub return_type: Option<Node<'a>>,
    /// An abstract method has no body, and neither has an accessor such as `set = set_health`.
    pub body: Option<Node<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable<'a> {
    pub node: Node<'a>,
    pub name: &'a str,
    pub is_constant: bool,
    pub declared_type: Option<Node<'a>>,
    /// The variable is declared with `:=`, so it has the type of its value.
    pub infers_type: bool,
    /// The initial value, or a parameter's default.
    pub value: Option<Node<'a>>,
    pub getter: Option<Node<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call<'a> {
    pub node: Node<'a>,
    pub receiver: Option<Node<'a>>,
    pub name: &'a str,
    pub arguments: Vec<Node<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Assignment<'a> {
    pub node: Node<'a>,
    pub target: Node<'a>,
    /// `=`, `+=` and so on.
    pub operator: &'a str,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    pub fn syntax(self) -> Syntax<'a> {
        self.complete_syntax().unwrap_or(Syntax::Incomplete)
    }

    fn complete_syntax(self) -> Option<Syntax<'a>> {
        let child = |index| self.children().nth(index);
        let body = || self.child_of_kind(Kind::Block);
        Some(match self.kind() {
            Kind::SourceFile | Kind::InnerClassDecl => Syntax::Class(self.as_class()?),
            Kind::FuncDecl | Kind::LambdaExpr | Kind::Getter | Kind::Setter => Syntax::Function(self.as_function()?),
            Kind::SignalDecl => self.name().and(Some(Syntax::Signal))?,
            Kind::EnumDecl => Syntax::Enum,
            Kind::Annotation => Syntax::Annotation { name: self.name()? },
            Kind::ClassNameDecl | Kind::ExtendsClause => Syntax::ClassHeader,
            Kind::TypeRef => Syntax::Type,
            Kind::Block => Syntax::Block,
            Kind::IfStmt | Kind::ElifClause | Kind::ElseClause | Kind::WhileStmt | Kind::MatchArm
                if body().is_none() =>
            {
                return None;
            }
            Kind::IfStmt => Syntax::If { condition: child(0)? },
            Kind::ElifClause => Syntax::Elif { condition: child(0)? },
            Kind::ElseClause => Syntax::Else,
            Kind::WhileStmt => Syntax::While { condition: child(0)? },
            Kind::ForStmt => Syntax::For { iterable: self.name().and(body())?.previous_siblings().next()? },
            Kind::MatchStmt => Syntax::Match { subject: child(0)? },
            Kind::MatchArm => Syntax::MatchArm {
                patterns: self.children().filter(|it| !matches!(it.kind(), Kind::PatternGuard | Kind::Block)).collect(),
            },
            Kind::PatternArray | Kind::PatternDict | Kind::PatternRest | Kind::PatternGuard => Syntax::Pattern,
            Kind::ReturnStmt => Syntax::Return(child(0)),
            Kind::BreakStmt => Syntax::Break,
            Kind::ContinueStmt => Syntax::Continue,
            Kind::PassStmt | Kind::BreakpointStmt => Syntax::Pass,
            Kind::AssertStmt => Syntax::Assert,
            ASSIGNMENT => Syntax::Assignment(self.as_assignment()?),
            Kind::ExprStmt => Syntax::ExpressionStatement(child(0)?),
            Kind::Literal => Syntax::Literal(self.tokens().next()?.literal()?),
            Kind::NameRef => self.name_syntax(),
            Kind::GetNodeExpr => Syntax::GetNode(self.tokens().next()?.node_path()),
            Kind::FieldExpr => Syntax::Member { receiver: child(0)?, name: self.name()? },
            Kind::IndexExpr => Syntax::Subscript { receiver: child(0)?, index: child(1)? },
            Kind::CallExpr => Syntax::Call(self.as_call()?),
            Kind::AwaitExpr => Syntax::Await(child(0)?),
            Kind::UnaryExpr => Syntax::Unary { operator: self.operator()?, operand: child(0)? },
            Kind::BinExpr | Kind::InExpr => {
                Syntax::Binary { left: child(0)?, operator: self.operator()?, right: child(1)? }
            }
            Kind::TernaryExpr => Syntax::Ternary { if_true: child(0)?, condition: child(1)?, if_false: child(2)? },
            Kind::IsExpr => Syntax::TypeTest { value: child(0)?, tested: child(1)? },
            Kind::CastExpr => Syntax::Cast { value: child(0)?, target: child(1)? },
            Kind::ParenExpr => Syntax::Parenthesized(child(0)?),
            Kind::ArrayLit => Syntax::Array(self.children().collect()),
            Kind::DictLit => Syntax::Dictionary,
            Kind::DictEntry => child(1).and(Some(Syntax::DictionaryEntry))?,
            _ => Syntax::Variable(self.as_variable()?),
        })
    }

    fn name_syntax(self) -> Syntax<'a> {
        let is_unquoted_key = |entry: Self| {
            entry.kind() == Kind::DictEntry
                && entry.children().next() == Some(self)
                && entry.tokens().nth(1).is_some_and(|token| token.text == "=")
        };
        let is_pattern =
            |parent: Self| matches!(parent.kind(), Kind::MatchArm | Kind::PatternArray | Kind::PatternDict);
        match self.text() {
            "self" => Syntax::SelfObject,
            "super" => Syntax::Super,
            "_" if self.parent().is_some_and(is_pattern) => Syntax::Pattern,
            key if self.parent().is_some_and(is_unquoted_key) => Syntax::Literal(Literal::String(key.into())),
            name => Syntax::Name(name),
        }
    }

    fn operator(self) -> Option<&'a str> {
        Some(match self.key()?.text {
            "&&" => "and",
            "||" => "or",
            "!" => "not",
            "not" if self.kind() == Kind::InExpr => "not in",
            operator => operator,
        })
    }

    pub fn as_class(self) -> Option<Class<'a>> {
        self.is_class().then_some(())?;
        let headers = self.children().filter(|it| matches!(it.kind(), Kind::ClassNameDecl | Kind::ExtendsClause));
        let own_header = self.tokens().take_while(|token| self.kind() == Kind::InnerClassDecl && token.text != ":");
        let base_in = |tokens: Vec<Token<'a>>| {
            let keyword = tokens.iter().position(|token| token.text == "extends")?;
            Some(Vec::from_iter(tokens[keyword + 1..].iter().step_by(2).copied()))
        };
        let base =
            base_in(own_header.collect()).or_else(|| headers.filter_map(|it| base_in(it.tokens().collect())).next());
        let base = base.unwrap_or_default();
        let base_path = match base.first().and_then(Token::literal) {
            Some(Literal::String(path)) => Some(path),
            _ => None,
        };
        let base_names = base.iter().skip(base_path.iter().count()).map(|token| token.text).collect();
        Some(Class { node: self, name: self.name(), base_path, base_names })
    }

    pub fn as_function(self) -> Option<Function<'a>> {
        let kind = match self.kind() {
            Kind::FuncDecl => FunctionKind::Method,
            Kind::LambdaExpr => FunctionKind::Lambda,
            Kind::Getter => FunctionKind::Getter,
            Kind::Setter => FunctionKind::Setter,
            _ => return None,
        };
        let parameters = self.children().filter(|child| child.kind() == Kind::Param).collect();
        let (return_type, body) = (self.child_of_kind(Kind::TypeRef), self.child_of_kind(Kind::Block));
        Some(Function { node: self, kind, name: self.name(), parameters, return_type, body })
    }

    /// The variable that the node declares. For a `for` loop, that is the loop's variable.
    pub fn as_variable(self) -> Option<Variable<'a>> {
        let is_constant = match self.kind() {
            Kind::ConstDecl | Kind::EnumVariant => true,
            Kind::VarDecl | Kind::Param | Kind::PatternBind | Kind::ForStmt => false,
            _ => return None,
        };
        let is_value = |child: &Self| !matches!(child.kind(), Kind::TypeRef | Kind::Getter | Kind::Setter);
        let value = self.children().find(is_value).filter(|_| self.kind() != Kind::ForStmt);
        let (name, declared_type) = (self.key()?, self.child_of_kind(Kind::TypeRef));
        let has_colon = self.tokens().find(|token| token.offset > name.offset).is_some_and(|it| it.text != "=");
        Some(Variable {
            node: self,
            name: name.text,
            is_constant,
            declared_type,
            infers_type: has_colon && declared_type.is_none() && value.is_some(),
            value,
            getter: self.child_of_kind(Kind::Getter),
        })
    }

    pub fn as_call(self) -> Option<Call<'a>> {
        let name = self.key().filter(|_| self.kind() == Kind::CallExpr)?;
        let receiver = self.receiver();
        let arguments = self.children().skip(receiver.iter().count()).collect();
        Some(Call { node: self, receiver, name: name.text, arguments })
    }

    pub fn as_assignment(self) -> Option<Assignment<'a>> {
        let (operator, mut sides) = (self.key().filter(|_| self.kind() == ASSIGNMENT)?.text, self.children());
        Some(Assignment { node: self, target: sides.next()?, operator, value: sides.next()? })
    }

    /// The value of a string literal of any kind, which may be in parentheses.
    pub fn as_string(self) -> Option<String> {
        let node =
            Some(self.without_parentheses()).filter(|node| matches!(node.kind(), Kind::Literal | Kind::NameRef))?;
        match node.syntax() {
            Syntax::Literal(Literal::String(value)) => Some(value),
            _ => None,
        }
    }

    pub fn without_parentheses(self) -> Self {
        self.descendants().find(|node| node.kind() != Kind::ParenExpr).unwrap_or(self)
    }

    /// The name that the node declares, or the name that a `Name`, `Member`, `Call` or `Annotation` uses.
    pub fn name(self) -> Option<&'a str> {
        self.name_token().map(|token| token.text)
    }

    pub fn name_token(self) -> Option<Token<'a>> {
        match self.kind() {
            Kind::SourceFile => self.child_of_kind(Kind::ClassNameDecl)?.key(),
            Kind::NameRef if !matches!(self.name_syntax(), Syntax::Name(_)) => None,
            Kind::ClassNameDecl | Kind::UnaryExpr | Kind::BinExpr | Kind::InExpr | Kind::IsExpr | ASSIGNMENT => None,
            _ => self.key(),
        }
    }

    /// What stands before the dot of a `Member` or a `Call`, or before the bracket of a `Subscript`.
    pub fn receiver(self) -> Option<Self> {
        let first = self.children().next()?;
        let has_receiver = matches!(self.kind(), Kind::FieldExpr | Kind::IndexExpr | Kind::CallExpr);
        (has_receiver && first.range().start == self.range().start).then_some(first)
    }

    /// Whether the node is a `Name`, a `Member` or a `Call`, which are the nodes that refer to a declaration.
    pub fn is_reference(self) -> bool {
        matches!(self.kind(), Kind::NameRef | Kind::FieldExpr | Kind::CallExpr) && self.name().is_some()
    }

    /// Whether the node is one of the statements of a block.
    pub fn is_statement(self) -> bool {
        self.kind() != Kind::Annotation && self.parent().is_some_and(|parent| parent.kind() == Kind::Block)
    }

    /// Whether the node is a static member or is inside one.
    pub fn is_static(self) -> bool {
        let is_member = |node: &Self| matches!(node.kind(), Kind::FuncDecl | Kind::VarDecl);
        self.ancestors().filter(is_member).any(|it| it.tokens().next().is_some_and(|first| first.text == "static"))
    }

    /// The annotations of a declaration or a statement. For the root, they are those before its first member.
    pub fn annotations(self) -> Vec<Self> {
        let is_annotation = |node: &Self| node.kind() == Kind::Annotation;
        if self.kind() == Kind::SourceFile {
            let is_header =
                |it: &Self| matches!(it.kind(), Kind::Annotation | Kind::ClassNameDecl | Kind::ExtendsClause);
            return self.children().take_while(is_header).filter(is_annotation).collect();
        }
        self.previous_siblings().take_while(is_annotation).collect()
    }

    /// The name is without its `@`, as in `script.root().has_annotation("tool")`.
    pub fn has_annotation(self, name: &str) -> bool {
        self.annotations().iter().any(|annotation| annotation.name() == Some(name))
    }

    /// The innermost function around the node, which may be a lambda or an accessor.
    pub fn enclosing_function(self) -> Option<Function<'a>> {
        self.ancestors().skip(1).find_map(Self::as_function)
    }

    /// The member of a class that the node is or is in: a method, a variable, and so on.
    pub fn enclosing_member(self) -> Option<Self> {
        self.ancestors().find(|node| node.parent().is_some_and(Self::is_class))
    }

    /// The innermost class that the node is or is in.
    pub fn enclosing_class(self) -> Option<Self> {
        self.ancestors().find(|node| node.is_class())
    }

    /// The assignment that writes to this expression or to a part of it, as `a.b[0] = 1` does to `a`, `a.b` and `a.b[0]`.
    pub fn written_by(self) -> Option<Assignment<'a>> {
        let is_part_of_parent = |node: &Self| {
            node.parent().is_some_and(|parent| parent.kind() != Kind::CallExpr && parent.receiver() == Some(*node))
        };
        let target = self.ancestors().find(|node| !is_part_of_parent(node))?;
        target.parent()?.as_assignment().filter(|assignment| assignment.target == target)
    }

    pub(crate) fn is_class(self) -> bool {
        matches!(self.kind(), Kind::SourceFile | Kind::InnerClassDecl)
    }

    fn child_of_kind(self, kind: Kind) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }
}
