use std::collections::BTreeSet;

use theatre_schema::FaultKind;

use super::*;

#[test]
fn each_name_has_one_entry_whose_rule_and_fix_are_whole_sentences() {
    assert_eq!(ALL.iter().map(|cause| cause.name).collect::<BTreeSet<_>>().len(), ALL.len());
    for cause in ALL {
        assert!(cause.rule().ends_with('.') && cause.fix.ends_with('.') && !cause.rule().contains("${"), "{cause:?}");
    }
}

#[test]
fn the_explorers_causes_are_the_fault_kinds_of_the_schema() {
    let kinds = (0..).map_while(|number| FaultKind::try_from(number).ok());
    let kinds: BTreeSet<_> = kinds.map(|kind| kind.as_str_name().replace("FAULT_KIND_", "").to_lowercase()).collect();
    assert_eq!(Question::Faults.causes().map(|cause| cause.name.to_owned()).collect::<BTreeSet<_>>(), kinds);
}

#[test]
fn a_cause_is_ruled_out_only_when_all_of_its_needs_are_met() {
    assert_eq!(Question::Sound.ruled_out(|_| false), ["no_stream", "too_quiet"]);
    assert!(!Question::Sound.ruled_out(|need| need == Need::Starts).contains(&"restarted".into()));
    assert_eq!(Question::Sound.ruled_out(|_| true).len(), Question::Sound.causes().count());
}

#[test]
fn a_fall_counts_when_it_is_both_long_and_deep() {
    let is_out = |seconds, depth, dimensions| Fall { seconds, depth, dimensions }.is_out_of_the_world();
    assert_eq!([is_out(2.0, 9.0, 3), is_out(2.0, 450.0, 2)], [true; 2]);
    assert_eq!([is_out(1.0, 9.0, 3), is_out(2.0, 7.0, 3), is_out(2.0, 350.0, 2)], [false; 3]);
}

#[test]
fn random_inputs_get_longer_than_a_velocity_to_move_a_character() {
    let is_stuck = |seconds, attempt| FailedMove { seconds, attempt }.is_stuck();
    assert!(is_stuck(2.0, Attempt::Navigation { agent: "A" }) && is_stuck(60.0, Attempt::EveryInput { place: "" }));
    assert!(!is_stuck(1.9, Attempt::Navigation { agent: "A" }) && !is_stuck(59.0, Attempt::EveryInput { place: "" }));
}

#[test]
fn a_value_that_a_script_chose_is_not_a_fault() {
    let is_fault =
        |is_nan, is_initial, is_assigned| NonFinite { property: "a", is_nan, is_initial, is_assigned }.is_fault();
    assert_eq!([is_fault(true, true, false), is_fault(false, false, false)], [true; 2]);
    assert_eq!([is_fault(false, true, false), is_fault(false, false, true), is_fault(true, false, true)], [false; 3]);
}
