//! No module imports itself by way of its siblings, at any depth of any crate.
//!
//! A module may use the items that its parent defines, even those that mention its siblings. The root of a crate is the
//! exception: a circle through one of the root's own items counts too.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::process::Command;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};
use theatre_harness::{Value, repository};

type Segments = Vec<String>;
type Names = BTreeSet<String>;

/// The paths that some items mention, and the name that each `use` among them brings into scope.
#[derive(Default)]
struct Mentions {
    paths: Vec<Segments>,
    imports: Vec<(String, Segments)>,
}

impl Mentions {
    fn of(item: &Item) -> Self {
        let mut mentions = Self::default();
        mentions.visit_item(item);
        mentions
    }

    fn add_use(&mut self, tree: &UseTree, before: &[String]) {
        let with = |last: String| [before, &[last]].concat();
        let (name, path) = match tree {
            UseTree::Path(path) => return self.add_use(&path.tree, &with(path.ident.to_string())),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(tree, before)),
            UseTree::Name(name) if name.ident == "self" => (before[before.len() - 1].clone(), before.to_vec()),
            UseTree::Name(name) => (name.ident.to_string(), with(name.ident.to_string())),
            UseTree::Rename(rename) => (rename.rename.to_string(), with(rename.ident.to_string())),
            UseTree::Glob(_) => ("*".into(), with("*".into())),
        };
        self.paths.push(path.clone());
        self.imports.push((name, path));
    }

    /// Finds paths in a macro's arguments, which are only tokens.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut colons = 0;
        for token in tokens {
            match &token {
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Ident(word) => match self.paths.last_mut() {
                    Some(path) if colons == 2 => path.push(word.to_string()),
                    _ => self.paths.push(vec![word.to_string()]),
                },
                _ => {}
            }
            colons = if token.to_string() == ":" { colons + 1 } else { 0 };
        }
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, &[]);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.add_tokens(tokens.clone());
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn parse(file: &Path) -> Vec<Item> {
    let source = fs::read_to_string(file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()));
    syn::parse_file(&source).unwrap_or_else(|cause| panic!("{}: {cause}", file.display())).items
}

fn is_for_tests(module: &syn::ItemMod) -> bool {
    let is_test = |attribute: &syn::Attribute| attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test");
    module.attrs.iter().any(|attribute| attribute.path().is_ident("cfg") && is_test(attribute))
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

/// What one module contains, without the contents of its child modules.
#[derive(Default)]
struct Module {
    children: Names,
    /// The items that the module defines, each with the paths that it mentions.
    items: BTreeMap<String, Vec<Segments>>,
    mentions: Mentions,
}

/// The modules of a crate, by their paths from its root. Test modules are left out.
#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    fn read(root: &Path) -> Self {
        let mut read = Self::default();
        read.add(Vec::new(), &parse(root), root.parent().unwrap());
        read
    }

    fn add(&mut self, path: Segments, items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            let Item::Mod(child) = item else {
                module.mentions.visit_item(item);
                module.items.extend(name_of(item).map(|name| (name, Mentions::of(item).paths)));
                continue;
            };
            if !is_for_tests(child) {
                let name = child.ident.to_string();
                let folder = folder.join(&name);
                let items = match &child.content {
                    Some((_, items)) => items.clone(),
                    None if folder.join("mod.rs").exists() => parse(&folder.join("mod.rs")),
                    None => parse(&folder.with_extension("rs")),
                };
                module.children.insert(name.clone());
                self.add([&path[..], &[name]].concat(), &items, &folder);
            }
        }
        self.0.insert(path, module);
    }

    /// Follows `path` from the module `from` through imports, and returns the name that it looks up in `parent`.
    /// `imports_left` ends the search among modules that import each other with `*`.
    fn name_in(&self, parent: &[String], from: &[String], path: &[String], imports_left: u8) -> Option<String> {
        let (first, rest) = path.split_first()?;
        let module = &self.0[from];
        let next = match first.as_str() {
            "crate" => Vec::new(),
            "self" => from.to_vec(),
            "super" => from.split_last()?.1.to_vec(),
            _ if from == parent => return Some(first.clone()),
            _ if module.children.contains(first) => [from, &path[..1]].concat(),
            _ if module.items.contains_key(first) => return None,
            _ => {
                let imports =
                    |name: &'_ str| -> Vec<_> { module.mentions.imports.iter().filter(|it| it.0 == name).collect() };
                let mut expanded: Vec<_> = imports(first).iter().map(|(_, full)| [full, rest].concat()).collect();
                if expanded.is_empty() {
                    expanded.extend(imports("*").iter().map(|(_, glob)| [&glob[..glob.len() - 1], path].concat()));
                }
                return expanded.iter().find_map(|path| self.name_in(parent, from, path, imports_left.checked_sub(1)?));
            }
        };
        self.name_in(parent, &next, rest, imports_left)
    }

    /// For each name in `parent`, the other names there that it depends on. A child depends on what it and the modules
    /// inside it mention, an import on the child that it comes from, and an item of the root on what it mentions.
    fn dependencies(&self, parent: &[String]) -> BTreeMap<String, Names> {
        let name_in_parent = |from: &[String], path: &Segments| self.name_in(parent, from, path, 4);
        let module = &self.0[parent];
        let mut dependencies: BTreeMap<String, Names> = BTreeMap::new();
        let mut add = |name: &String, needed: Names| dependencies.entry(name.clone()).or_default().extend(needed);
        for (path, inner) in self.0.iter().filter(|(path, _)| path.len() > parent.len() && path.starts_with(parent)) {
            add(&path[parent.len()], inner.mentions.paths.iter().filter_map(|it| name_in_parent(path, it)).collect());
        }
        for (name, path) in &module.mentions.imports {
            let Some(child) = name_in_parent(parent, path).filter(|it| module.children.contains(it)) else { continue };
            let source = &self.0[&[parent, std::slice::from_ref(&child)].concat()];
            let names: Vec<_> = if name == "*" { source.items.keys().collect() } else { vec![name] };
            for name in names.into_iter().filter(|name| !module.children.contains(*name)) {
                add(name, Names::from([child.clone()]));
            }
        }
        for (name, paths) in
            module.items.iter().filter(|(name, _)| parent.is_empty() && !module.children.contains(*name))
        {
            add(name, paths.iter().filter_map(|path| name_in_parent(parent, path)).collect());
        }
        dependencies
    }
}

/// For each module that is in a circle, the shortest such circle.
fn circles(root: &Path) -> Vec<String> {
    let read = Crate::read(root);
    let among_children = |(parent, module): (&Segments, &Module)| {
        let place = if parent.is_empty() { String::new() } else { format!("in {}: ", parent.join("::")) };
        let found = circles_among(&module.children, &read.dependencies(parent));
        found.into_iter().map(move |circle| format!("{place}{circle}"))
    };
    read.0.iter().flat_map(among_children).collect()
}

fn circles_among(modules: &Names, dependencies: &BTreeMap<String, Names>) -> Vec<String> {
    let circle_from = |start: &String| {
        let mut seen = BTreeSet::new();
        let mut routes = VecDeque::from([(vec![start.as_str()], false)]);
        while let Some((route, has_left)) = routes.pop_front() {
            for next in dependencies.get(*route.last()?).into_iter().flatten() {
                let longer = [&route[..], &[next]].concat();
                if next == start && has_left {
                    return Some(longer.join(" > "));
                }
                let has_left = has_left || modules.contains(next);
                if next != start && seen.insert((next, has_left)) {
                    routes.push_back((longer, has_left));
                }
            }
        }
        None
    };
    modules.iter().filter_map(circle_from).collect()
}

#[test]
fn no_crate_has_an_import_circle() {
    let arguments = ["metadata", "--no-deps", "--format-version", "1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(repository()).output().unwrap();
    let workspace: Value = serde_json::from_slice(&output.stdout).unwrap();
    let targets = workspace["packages"].as_array().unwrap().iter().flat_map(|it| it["targets"].as_array().unwrap());
    let roots: Vec<_> = targets.map(|target| Path::new(target["src_path"].as_str().unwrap())).collect();
    assert!(roots.iter().any(|root| root.ends_with("extension/src/lib.rs")), "{roots:?}");
    let in_crate = |root: &&Path| {
        circles(root).into_iter().map(|circle| format!("{}: {circle}", root.display())).collect::<Vec<_>>()
    };
    let found: Vec<_> = roots.iter().flat_map(in_crate).collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_planted_circle_is_found_however_it_is_spelled() {
    let circles_with = |b: &str, inside_b: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("b")).unwrap();
        let root = "mod a; mod b; mod c; pub use a::A as Renamed; pub use self::c::*; fn helper() { a::work() }";
        for (file, source) in [
            ("lib.rs", root),
            ("a.rs", "use crate::b::B;"),
            ("b.rs", &format!("mod inner; {b}")),
            ("b/inner.rs", inside_b),
            ("c.rs", "pub struct C(crate::a::A);"),
        ] {
            fs::write(folder.path().join(file), source).unwrap();
        }
        circles(&folder.path().join("lib.rs"))
    };
    for (b, inside_b, circle) in [
        ("use crate::{other, a::{self, A}};", "", "a > b > a"),
        ("use super::a;", "", "a > b > a"),
        ("", "fn f(_: Vec<super::super::a::A>) {}", "a > b > a"),
        ("fn f() { println!(\"{}\", crate::a::work()) }", "", "a > b > a"),
        ("use super::*; fn f() { a::work() }", "", "a > b > a"),
        ("use crate::Renamed;", "", "a > b > Renamed > a"),
        ("use crate::helper;", "", "a > b > helper > a"),
        ("use crate::C;", "", "a > b > C > c > a"),
    ] {
        assert_eq!(circles_with(b, inside_b).first().map(String::as_str), Some(circle), "{b}{inside_b}");
    }
    let harmless =
        "// crate::a\nconst A: &str = \"crate::a\"; use crate::b::inner; #[cfg(test)] mod tests { use crate::a; }";
    assert_eq!(circles_with(harmless, "use super::a;"), [""; 0]);
}

#[test]
fn a_planted_circle_is_found_among_nested_siblings() {
    let circles_with = |b: &str| {
        let folder = tempfile::tempdir().unwrap();
        let source = format!(
            "pub use x::y::a::A as Lifted;
             mod x {{ mod y {{
                 use self::a::A as Imported;
                 struct Own(a::A, b::B);
                 mod a {{ struct A(super::b::B); }}
                 mod b {{ {b} }}
             }} }}"
        );
        fs::write(folder.path().join("lib.rs"), source).unwrap();
        circles(&folder.path().join("lib.rs"))
    };
    for (b, circle) in [
        ("use super::a::A;", "a > b > a"),
        ("use crate::x::y::a::A;", "a > b > a"),
        ("use crate::x::{self}; fn f() { x::y::a::work() }", "a > b > a"),
        ("mod inner { use super::super::a; }", "a > b > a"),
        ("use super::*; fn f() { a::work() }", "a > b > a"),
        ("use crate::Lifted;", "a > b > a"),
        ("use super::Imported;", "a > b > Imported > a"),
    ] {
        assert_eq!(circles_with(b).first(), Some(&format!("in x::y: {circle}")), "{b}");
    }
    assert_eq!(circles_with("use super::Own; impl Own {}"), [""; 0]);
}
