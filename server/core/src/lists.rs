//! Shortens long lists of names for answers.

/// The first `most` names. If there are others, a last entry such as `and 3 more` counts them.
pub fn first_few(mut names: Vec<String>, most: usize) -> Vec<String> {
    if names.len() > most {
        let omitted = names.drain(most..).count();
        names.push(format!("and {omitted} more"));
    }
    names
}

/// Joins [`first_few`] into a phrase such as `a, b and 3 more`. Returns `None` if there are no names.
pub fn first_few_in_words(names: Vec<String>, most: usize) -> Option<String> {
    let names = first_few(names, most);
    let (shown, count) = names.split_at(names.len().min(most));
    let phrase = [&[shown.join(", ")], count].concat().join(" ");
    Some(phrase).filter(|_| !names.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_that_is_too_long_gets_a_count() {
        let names = |count: usize| ["a", "b", "c", "d"][..count].iter().map(ToString::to_string).collect();
        assert_eq!(first_few(names(2), 2), ["a", "b"]);
        assert_eq!(first_few(names(4), 2), ["a", "b", "and 2 more"]);
        assert_eq!(first_few_in_words(names(0), 2), None);
        assert_eq!(first_few_in_words(names(2), 2).unwrap(), "a, b");
        assert_eq!(first_few_in_words(names(3), 2).unwrap(), "a, b and 1 more");
    }
}
