//! Checksums of hand-made recordings.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use theatre_recordings::Recording;
use theatre_schema::record::Kind;
use theatre_schema::{ChecksumRow, Record};
use theatre_storage::spool::read_framed;

use crate::{Aspect, Comparison, Difference, Exclusions, Log, Writer};

const LAST: i32 = 200;

/// A player walks with a sprite and counts its steps, and a bat flies. `edit` may change each frame.
fn game(edit: impl Fn(&mut Recording, i32)) -> Recording {
    let mut run = Recording::default();
    run.add_scripted("Player", "CharacterBody2D", &["steps", "note", "size", "added"], &["hurt"]);
    run.add("Player/Sprite", "Sprite2D").add("Bat", "Node2D").add("Score", "Label");
    run.set("Player", "note", "").set("Player", "size", 1).set("Score", "size", 1);
    for frame in 1..=LAST {
        let place = [frame as f32, 0.0];
        run.place("Player", &place).place("Player/Sprite", &place).place("Bat", &place);
        run.set("Player", "steps", i64::from(frame));
        edit(&mut run, frame);
        run.tick();
    }
    run
}

fn unedited() -> Recording {
    game(|_, _| {})
}

fn rows(run: &Recording, replayed: Option<&Log>, gap: RangeInclusive<i32>) -> Vec<ChecksumRow> {
    let mut writer = Writer::new("/game".as_ref(), "/data".as_ref());
    replayed.and_then(Log::plan).into_iter().for_each(|plan| writer.follow(plan));
    for record in read_framed::<Record>(&run.records()) {
        if let Some(Kind::Tick(tick)) = record.kind {
            writer.add(&tick, !gap.contains(&tick.frame.unwrap().frame));
        }
    }
    writer.flush();
    writer.take_rows()
}

fn compare(was: &Recording, gap: RangeInclusive<i32>, now: &Recording, ignore: &[&str]) -> [Comparison; 2] {
    let was = Log::of(rows(was, None, gap));
    let now = Log::of(rows(now, Some(&was), 0..=0));
    let ignore: Vec<_> = ignore.iter().map(ToString::to_string).collect();
    [Aspect::State, Aspect::Layout]
        .map(|it| Comparison::of([&was, &now], (LAST + 1, LAST), it, &Exclusions::new(&ignore, true)))
}

fn firsts(was: &Recording, now: &Recording, ignore: &[&str]) -> [Option<Difference>; 2] {
    compare(was, 0..=0, now, ignore).map(|comparison| comparison.first)
}

fn at(frames: (i32, i32), path: &str, name: &str) -> Option<Difference> {
    Some(Difference { frames, value: (path.into(), name.into()), ..Difference::default() })
}

#[test]
fn a_difference_of_one_frame_is_named_although_others_follow_it() {
    let now = game(|run, frame| match frame {
        70 => _ = run.place("Player", &[0.5, 0.0]).place("Player/Sprite", &[0.5, 0.0]),
        72 => _ = run.set("Player", "steps", 0).emit("Player", "hurt", &[]),
        _ => {}
    });
    assert_eq!(firsts(&unedited(), &now, &[]), [at((70, 70), "Player", "position"), None]);
    assert_eq!(firsts(&unedited(), &now, &["Player"]), [None, None]);
    assert_eq!(firsts(&unedited(), &now, &["position", "steps"])[0], at((72, 72), "Player", "signal hurt"));
    assert_eq!(firsts(&unedited(), &now, &["position", "hurt"])[0], at((70, 120), "Player", "steps"));
}

#[test]
fn layout_is_told_from_a_variable_of_the_same_name() {
    let now = game(|run, frame| match frame {
        10 => _ = run.set("Score", "size", 2),
        130 => _ = run.set("Player", "size", 2),
        _ => {}
    });
    assert_eq!(firsts(&unedited(), &now, &[]), [at((130, 130), "Player", "size"), at((10, 10), "Score", "size")]);
}

#[test]
fn a_variable_that_only_one_run_has_is_no_difference_but_a_node_is() {
    let with_variable = game(|run, frame| _ = run.set("Player", "added", i64::from(frame)));
    for (was, now) in [(&unedited(), &with_variable), (&with_variable, &unedited())] {
        let [state, _] = compare(was, 0..=0, now, &[]);
        assert!((1..=LAST).all(|frame| state.is_same(frame)));
    }
    let with_node = game(|run, frame| _ = (frame == 5).then(|| run.add("@Timer@7", "Timer")));
    assert_eq!(firsts(&unedited(), &with_node, &[])[0], at((5, 5), "@Timer@", "exists"));
    assert_eq!(firsts(&unedited(), &with_node, &["@Timer@7"])[0], None);
}

#[test]
fn what_differs_in_every_run_is_no_difference() {
    let noting = |text: &'static str| game(move |run, frame| _ = (frame == 9).then(|| run.set("Player", "note", text)));
    let was = noting("@Node@2 RID(5) <Node#12> <Ref#-92> /game/a /data/b");
    let now =
        "@Node@31 RID(66) <Node#7> <Ref#-93> /game/.theatre/copies/2/p/p/_res/a /game/.theatre/copies/2/home/data/b";
    assert_eq!(firsts(&was, &noting(now), &[])[0], None);
    assert_eq!(firsts(&noting("Level #1"), &noting("Level #2"), &[])[0], at((9, 9), "Player", "note"));
    let [masked, _] = compare(&noting("swordplay"), 0..=0, &noting("<secret>"), &[]);
    assert!(masked.first.is_none() && !masked.is_compared(9) && masked.is_same(10));
}

#[test]
fn a_gap_is_not_compared_and_hides_no_lasting_difference() {
    let hurt_in = |hurt: i32| game(move |run, frame| _ = (frame == hurt).then(|| run.set("Player", "note", "hurt")));
    // The recorded run saw the change only at the end of its gap.
    let [late, _] = compare(&hurt_in(66), 55..=65, &hurt_in(58), &[]);
    assert!(late.first.is_none() && !late.is_compared(58) && late.is_same(66));
    let [lasting, _] = compare(&unedited(), 55..=65, &hurt_in(58), &[]);
    assert_eq!(lasting.first, at((55, 66), "Player", "note"));
}

#[test]
fn an_event_in_a_gap_ends_the_range_in_which_a_difference_began() {
    let now = game(|run, frame| _ = (frame == 58).then(|| run.emit("Player", "hurt", &[])));
    let [state, _] = compare(&unedited(), 55..=LAST, &now, &[]);
    assert_eq!(state.first, at((55, 58), "Player", "signal hurt"));
    let [ignored, _] = compare(&unedited(), 55..=LAST, &now, &["hurt"]);
    assert!(ignored.first.is_none() && !ignored.is_same(58));
}

/// In frame `dealt`, a hand gets two cards with the ids `first` and `first + 1`. They differ only in their data.
fn cards(first: i32, dealt: i32, edit: impl Fn(&mut Recording, i32)) -> Recording {
    game(|run, frame| {
        if frame == dealt {
            for index in 0..2 {
                let (card, data) = (first + index, first + 2 + index);
                run.add_object(card, "Card", &["data"]).add_object(data, "Data", &["cost"]);
                run.hold("Player", &format!("note:{index}"), card).hold(&format!("#{card}"), "data", data);
                run.set_member(data, "cost", i64::from(index)).hold("res://rules.gd", "top", card);
            }
        }
        edit(run, frame);
    })
}

fn of_object(frames: (i32, i32), path: &str, name: &str) -> Option<Difference> {
    at(frames, path, name).map(|difference| Difference { is_of_object: true, ..difference })
}

#[test]
fn objects_are_the_same_whatever_their_ids_and_whenever_a_gap_let_them_be_found() {
    let raised = |id: i32| move |run: &mut Recording, frame| _ = (frame == 90).then(|| run.set_member(id, "cost", 5));
    let replay = cards(901, 56, |run, frame| match frame {
        57 => _ = run.add_object(950, "Card", &[]).hold("Player", "note:2", 950).emit_from(901, "drawn", Vec::new()),
        58 => _ = run.hold("Player", "note:2", 0).release(950).hold("#901", "data", 0).release(903),
        59 => _ = run.add_object(903, "Data", &["cost"]).set_member(903, "cost", 0).hold("#901", "data", 903),
        66 => _ = run.renumber(903, 3),
        _ => raised(3)(run, frame),
    });
    let [state, _] = compare(&cards(1, 64, raised(3)), 55..=65, &replay, &[]);
    assert!(state.first.is_none() && (66..=LAST).all(|frame| state.is_same(frame)));
}

#[test]
fn a_difference_in_an_object_is_named_through_its_holder() {
    let first = |edit: &dyn Fn(&mut Recording), ignore: &[&str]| {
        let now = cards(11, 5, |run, frame| _ = (frame == 70).then(|| edit(run)));
        let [state, _] = firsts(&cards(1, 5, |_, _| {}), &now, ignore);
        state
    };
    let raise = |run: &mut Recording| _ = run.set_member(13, "cost", 7);
    assert_eq!(first(&raise, &[]), of_object((70, 70), "Player", "note:*:data:cost"));
    assert_eq!(first(&raise, &["*:cost"]), None);
    let swap = |run: &mut Recording| _ = run.hold("Player", "note:0", 12).hold("Player", "note:1", 11);
    assert_eq!(first(&swap, &[]), of_object((70, 70), "Player", "note"));
    assert_eq!(
        first(&|run| _ = run.hold("res://rules.gd", "top", 11), &[]),
        of_object((70, 70), "res://rules.gd", "top")
    );
    let emit = |run: &mut Recording| _ = run.emit_from(11, "drawn", Vec::new());
    assert_eq!(first(&emit, &[]), of_object((70, 70), "Player", "signal note:*:drawn"));
    assert_eq!(first(&|run| _ = run.hold("Player", "added", 11), &[]), None);
}

#[test]
fn the_frames_of_a_run_take_little_space() {
    let bytes: usize = rows(&unedited(), None, 0..=0).iter().map(|row| row.data.len()).sum();
    assert!(bytes < 20 * LAST as usize, "{bytes}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..ProptestConfig::default() })]

    #[test]
    fn any_single_difference_is_found_at_its_frame(differs in 1..=LAST, steps in -1000i64..0) {
        let now = game(|run, frame| _ = (frame == differs).then(|| run.set("Player", "steps", steps)));
        prop_assert_eq!(firsts(&unedited(), &now, &[]), [at((differs, differs), "Player", "steps"), None]);
    }

    #[test]
    fn a_damaged_row_is_never_taken_for_a_match(index in 0..8usize, frame in -5..300, cut in 0..30usize) {
        let was = Log::of(rows(&unedited(), None, 0..=0));
        let mut now = rows(&game(|run, frame| _ = run.set("Player", "steps", i64::from(-frame))), None, 0..=0);
        now[index].frame = frame;
        now[index].data.truncate(cut);
        let state = Comparison::of([&was, &Log::of(now)], (LAST + 1, LAST), Aspect::State, &Exclusions::new(&["Bat".into()], false));
        prop_assert!((1..=LAST).all(|frame| !state.is_same(frame)));
    }
}
