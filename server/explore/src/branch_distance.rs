//! Builds a goal's branch distance: an expression that measures by how much the goal's comparisons miss.

use theatre_gdscript::{Literal, Node, Script, Syntax};

/// The result is empty if the goal compares no numbers.
pub(crate) fn branch_distance(goal: &str) -> String {
    let script = Script::from_statements(goal);
    let mut has_comparison = false;
    let distance = script.expression().map(|goal| distance(goal, &mut has_comparison));
    distance.filter(|_| has_comparison).unwrap_or_default()
}

fn distance(condition: Node, has_comparison: &mut bool) -> String {
    let condition = condition.without_parentheses();
    let is_false = format!("float(not ({}))", condition.text());
    let Syntax::Binary { left, operator, right } = condition.syntax() else { return is_false };
    // Values of any type can be equal, so `==` has a distance only if one side is plainly a number.
    if matches!(operator, "<" | "<=" | ">" | ">=") || operator == "==" && (is_number(left) || is_number(right)) {
        *has_comparison = true;
        return format!("{is_false} * abs(({}) - ({}))", left.text(), right.text());
    }
    match operator {
        "and" => format!("{} + {}", distance(left, has_comparison), distance(right, has_comparison)),
        "or" => format!("minf({}, {})", distance(left, has_comparison), distance(right, has_comparison)),
        _ => is_false,
    }
}

fn is_number(node: Node) -> bool {
    match node.without_parentheses().syntax() {
        Syntax::Unary { operator: "-", operand } => is_number(operand),
        Syntax::Binary { left, operator: "+" | "-" | "*" | "/", right } => is_number(left) || is_number(right),
        syntax => matches!(syntax, Syntax::Literal(Literal::Int(_) | Literal::Float(_))),
    }
}

#[cfg(test)]
mod tests {
    use super::branch_distance;

    #[test]
    fn comparisons_become_distances() {
        assert_eq!(branch_distance("$P.x >= f(a > b)"), "float(not ($P.x >= f(a > b))) * abs(($P.x) - (f(a > b)))");
        assert_eq!(
            branch_distance("open and n == 3 or s == \"a<b\""),
            "minf(float(not (open)) + float(not (n == 3)) * abs((n) - (3)), float(not (s == \"a<b\")))"
        );
        assert_eq!([branch_distance("$Door.open"), branch_distance("n != 3"), branch_distance("")], ["", "", ""]);
        assert_eq!(
            branch_distance("(a < 1 || b) && c"),
            "minf(float(not (a < 1)) * abs((a) - (1)), float(not (b))) + float(not (c))"
        );
    }
}
