//! An expression for how far a goal is from being true, made from its comparisons.

use theatre_text::gdscript::{Kind, Token, tokens};

/// Empty for a goal that compares nothing.
pub(crate) fn branch_distance(goal: &str) -> String {
    let mut depth = 0;
    let is_outermost = |token: &Token| {
        let before = depth;
        depth += i32::from(matches!(token.text, "(" | "[" | "{")) - i32::from(matches!(token.text, ")" | "]" | "}"));
        before == 0 && token.is_code()
    };
    let outer: Vec<_> = tokens(goal).filter(is_outermost).collect();
    let (mut sums, mut options, mut start, mut compares) = (Vec::new(), Vec::new(), 0, false);
    let joins = outer.iter().filter(|token| matches!(token.text, "and" | "or")).map(|it| (it.span(), it.text));
    for (join, word) in joins.chain([(goal.len()..goal.len(), "or")]) {
        let whole = goal[start..join.start].trim();
        let within: Vec<_> = outer.iter().filter(|token| (start..join.start).contains(&token.offset)).collect();
        let is_sign = |token: &&&Token| token.kind == Kind::Symbol && matches!(token.text, "<" | ">" | "=");
        let signs: Vec<_> = within.iter().filter(is_sign).collect();
        let is_plain = within.iter().all(|token| !matches!(token.text, "not" | "!" | "&" | "|"));
        let has_number = within.iter().any(|token| token.kind == Kind::Number);
        options.push(match signs.first().zip(signs.last()) {
            // Only numbers are ordered, while anything may be equal.
            Some((first, last)) if is_plain && last.offset <= first.offset + 1 && (has_number || first.text != "=") => {
                compares = true;
                let (left, right) = (goal[start..first.offset].trim(), goal[last.span().end..join.start].trim());
                format!("float(not ({whole})) * abs(({left}) - ({right}))")
            }
            _ => format!("float(not ({whole}))"),
        });
        if word == "or" {
            sums.push(std::mem::take(&mut options).join(" + "));
        }
        start = join.end;
    }
    sums.into_iter().reduce(|a, b| format!("minf({a}, {b})")).filter(|_| compares).unwrap_or_default()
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
    }
}
