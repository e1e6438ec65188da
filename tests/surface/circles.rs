//! No top-level module of a crate imports itself by way of others.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};
use theatre_harness::{Value, repository};

type Segments = Vec<String>;
type Names = BTreeSet<String>;

/// The paths that some items mention, and what their `use`s call them.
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
            UseTree::Name(name) => (name.ident.to_string(), with(name.ident.to_string())),
            UseTree::Rename(rename) => (rename.rename.to_string(), with(rename.ident.to_string())),
            UseTree::Glob(_) => ("*".into(), with("*".into())),
        };
        self.paths.push(path.clone());
        self.imports.push((name, path));
    }

    /// A macro's arguments have no syntax tree.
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

/// Its items, and the folder of its own modules.
fn open(module: &syn::ItemMod, parent_folder: &Path) -> (Vec<Item>, PathBuf) {
    let folder = parent_folder.join(module.ident.to_string());
    let items = match &module.content {
        Some((_, items)) => items.clone(),
        None if folder.join("mod.rs").exists() => parse(&folder.join("mod.rs")),
        None => parse(&folder.with_extension("rs")),
    };
    (items, folder)
}

/// The names in the crate's root that a module, `depth` below it, and the modules inside it refer to.
fn root_names(module: &syn::ItemMod, parent_folder: &Path, depth: usize) -> Names {
    let (items, folder) = open(module, parent_folder);
    let (mut names, mut paths) = (Names::new(), Vec::new());
    for item in &items {
        match item {
            Item::Mod(inner) if is_for_tests(inner) => {}
            Item::Mod(inner) => names.extend(root_names(inner, &folder, depth + 1)),
            _ => paths.extend(Mentions::of(item).paths),
        }
    }
    let from_root = |path: &Segments| {
        let ups = path.iter().take_while(|segment| *segment == "super").count();
        let place = if path[0] == "crate" { Some(1) } else { Some(ups).filter(|ups| *ups == depth) };
        path.get(place?).cloned()
    };
    let reached: Names = paths.iter().filter_map(from_root).collect();
    if reached.contains("*") {
        names.extend(paths.iter().map(|path| path[0].clone()));
    }
    names.into_iter().chain(reached).collect()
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

/// The top-level modules, and what each name in the root leads to: a module to what it imports, a
/// re-export to its module, and any other item to what it mentions.
fn graph(root: &Path) -> (Names, BTreeMap<String, Names>) {
    let (items, folder) = (parse(root), root.parent().unwrap());
    let modules: BTreeMap<_, _> = (items.iter())
        .filter_map(|item| match item {
            Item::Mod(module) if !is_for_tests(module) => Some((module.ident.to_string(), module)),
            _ => None,
        })
        .collect();
    let head = |path: &Segments| path.iter().find(|segment| *segment != "self" && *segment != "crate").cloned();
    let mut leads: BTreeMap<String, Names> = BTreeMap::new();
    for item in &items {
        let Mentions { paths, imports } = Mentions::of(item);
        if let Some(name) = name_of(item) {
            leads.entry(name).or_default().extend(paths.iter().filter_map(head));
        } else if matches!(item, Item::Use(_)) {
            for (name, path) in imports {
                let Some(module) = head(&path).and_then(|head| modules.get(&head)) else { continue };
                let offered =
                    if name == "*" { open(module, folder).0.iter().filter_map(name_of).collect() } else { vec![name] };
                leads.extend(offered.into_iter().map(|name| (name, Names::from([module.ident.to_string()]))));
            }
        }
    }
    leads.extend(modules.iter().map(|(name, module)| (name.clone(), root_names(module, folder, 1))));
    (modules.into_keys().collect(), leads)
}

/// For each module that is in a circle, the shortest one.
fn circles(root: &Path) -> Vec<String> {
    let (modules, leads) = graph(root);
    let circle_from = |start: &String| {
        let mut seen = BTreeSet::new();
        let mut routes = VecDeque::from([(vec![start.as_str()], false)]);
        while let Some((route, has_left)) = routes.pop_front() {
            for next in leads.get(*route.last()?).into_iter().flatten() {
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
fn a_planted_circle_is_found_however_it_is_spelt() {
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
