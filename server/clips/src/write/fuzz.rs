//! The spool's decoder, on streams that are whole, torn or nonsense.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use theatre_schema::variant::Kind as Value;
use theatre_schema::{Event, FrameRow, GapRow, NodeRecord, NodeType, Notes, PropertyChanges, Tick, Vectors};
use theatre_storage::spool::append_framed;

use super::*;

/// What one of four nodes does in a tick: take this place and value, or leave.
type Move = (i32, Option<u8>);

/// The records of a run with a keyframe every four ticks, and each node's value in each frame.
fn recording(ticks: &[Vec<Move>]) -> (Vec<u8>, BTreeMap<(i32, i32), u8>) {
    let state = |frame: i32, values: &BTreeMap<i32, u8>, new: &dyn Fn(&i32) -> bool| Tick {
        frame: Some(FrameRow { frame, ..FrameRow::default() }),
        nodes: values
            .keys()
            .filter(|id| new(id))
            .map(|id| NodeRecord { node_id: *id, ..NodeRecord::default() })
            .collect(),
        positions: Some(Vectors {
            node_ids: values.keys().copied().collect(),
            values: values.values().flat_map(|value| [f32::from(*value); 3]).collect(),
        }),
        properties: Some(PropertyChanges {
            node_ids: values.keys().copied().collect(),
            name_ids: vec![0; values.len()],
            values: values.values().map(|value| Value::Integer((*value).into()).into()).collect(),
        }),
        events: vec![Event::default()],
        ..Tick::default()
    };
    let (mut bytes, mut truth, mut present, mut generation) = (Vec::new(), BTreeMap::new(), BTreeMap::new(), [0; 4]);
    for (frame, moves) in (1..).zip(ticks) {
        let mut append = |kind| append_framed(&mut bytes, &Record { kind: Some(kind) });
        if frame % 4 == 1 {
            let (names, types) = (vec!["value".into()], vec![NodeType { dimensions: 3, ..NodeType::default() }]);
            append(Kind::Keyframe(Tick { names, types, ..state(frame - 1, &present, &|_| true) }));
        }
        let (mut changed, mut removed) = (BTreeMap::new(), Vec::new());
        for (slot, value) in moves {
            let id = generation[*slot as usize] * 4 + slot;
            match value {
                Some(value) => _ = changed.insert(id, *value),
                None => {
                    removed.push(id);
                    generation[*slot as usize] += 1;
                }
            }
        }
        append(Kind::Tick(Tick {
            removed: removed.clone(),
            ..state(frame, &changed, &|id| !present.contains_key(id))
        }));
        append(Kind::Notes(Notes {
            gaps: vec![GapRow { frame, end_frame: frame, ..GapRow::default() }],
            ..Notes::default()
        }));
        present.extend(changed);
        present.retain(|id, _| !removed.contains(id));
        truth.extend(present.iter().map(|(id, value)| ((frame, *id), *value)));
    }
    (bytes, truth)
}

fn decode(chunks: &[&[u8]], first_frame: i32, last_frame: i32) -> Writer {
    let mut writer =
        Writer::new(ClipRow { first_frame, last_frame, ..ClipRow::default() }, chunks[0].get(7..).unwrap_or_default());
    chunks.iter().flat_map(|chunk| read_framed::<Record>(chunk)).for_each(|record| writer.take(record));
    writer.end_rows(&mut |_| Ok::<_, ()>(())).unwrap();
    writer
}

fn ticks() -> impl Strategy<Value = Vec<Vec<Move>>> {
    prop::collection::vec(prop::collection::vec((0..4, prop::option::weighted(0.8, any::<u8>())), 0..4), 1..20)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn rows_give_each_frame_what_was_recorded_up_to_any_tear(ticks in ticks(), first in 1..10i32, length in 0..20i32, kept in 0.0..1.5) {
        let (bytes, mut truth) = recording(&ticks);
        let writer = decode(&[&bytes[..bytes.len().min((bytes.len() as f64 * kept) as usize)]], first, first + length);
        let last = writer.frames().map_or(0, |(_, last)| last);
        prop_assert!(kept < 1.0 || last == (first + length).min(ticks.len() as i32) || first > ticks.len() as i32);
        truth.retain(|(frame, _), _| (first..=last).contains(frame));
        let places = writer.rows.transforms.iter().map(|row| (row.frame..=row.end_frame, row.node_id, row.x as u8));
        let values = writer.rows.properties.iter().map(|row| (row.frame..=row.end_frame, row.node_id, row.number.unwrap() as u8));
        for rows in [places.collect::<Vec<_>>(), values.collect()] {
            let mut dense: Vec<_> = rows.into_iter().flat_map(|(frames, id, value)| frames.map(move |frame| ((frame, id), value))).collect();
            dense.sort_unstable();
            prop_assert_eq!(dense, Vec::from_iter(truth.clone()));
        }
    }

    #[test]
    fn damage_never_panics_or_gives_a_row_outside_the_clip(
        ticks in ticks(),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
        first in 1..10i32,
    ) {
        let (whole, _) = recording(&ticks);
        let mut damaged = whole.clone();
        damage.iter().for_each(|(place, byte)| *place.get_mut(&mut damaged) = *byte);
        let writer = decode(&[&damaged, &whole], first, i32::MAX);
        let last = writer.frames().map_or(0, |(_, last)| last);
        prop_assert!(writer.rows.transforms.iter().all(|row| first <= row.frame && row.frame <= row.end_frame && row.end_frame <= last));
    }
}
