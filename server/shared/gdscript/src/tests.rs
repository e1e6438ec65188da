use crate::*;

/// Writes a node as nested brackets, with each leaf as its text.
fn shape(node: Node) -> String {
    assert_ne!(node.syntax(), Syntax::Incomplete, "{node:?}");
    let children: Vec<_> = node.children().map(shape).collect();
    if children.is_empty() { node.text().into() } else { format!("[{}]", children.join(" ")) }
}

fn shape_of_statements(source: &str) -> String {
    let script = Script::from_statements(source);
    assert_eq!(script.error(), None, "{source}");
    shape(script.root())
}

#[test]
fn statements_and_expressions_have_their_parts_as_children() {
    for (source, expected) in [
        ("a.b(c, 1).d[0] += -x ** 2", "[[[[[a c 1]] 0] [[x 2]]]]"),
        ("a %b\n%C/D.e()", "[[[a b]] [[%C/D]]]"),
        ("var f = func():\n\tpass\nif a:\n\tb\nelse: c", "[[[[pass]]] [a [[b]] [[[c]]]]]"),
        ("f(func():\n\t\ta(),\n\tfunc():\n\t\treturn)", "[[[[[[a()]]] [[return]]]]]"),
        ("f(func():\n\tmatch (a) + 1:\n\t\t1, 2: pass\n)", "[[[[[[[[a] 1] [1 2 [pass]]]]]]]]"),
        ("a = 'one\ntwo' \\\n# why\n + b", "[[a ['one\ntwo' b]]]"),
    ] {
        assert_eq!(shape_of_statements(source), expected, "{source}");
    }
}
