//! Whatever one client sends, the link and the recorder go on serving the next.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use prost::Message;
use theatre_schema::{ClipRow, Hello, MarkRequest, PROTOCOL, PullRequest, Request, Response, RingCursor, SpoolHeader};
use theatre_storage::settings::Settings;
use theatre_storage::spool::{append_framed, read_framed};

use super::*;

fn request() -> impl Strategy<Value = Request> {
    let noise = ("Ring\\.(Pull|Report|Mark|ReadLog)|Game\\.Launch|.{0,3}", prop::collection::vec(any::<u8>(), 0..12));
    let pull = (-1..2, any::<u64>()).prop_map(|(segment, offset)| {
        (
            "Ring.Pull".to_owned(),
            PullRequest {
                from: Some(RingCursor { segment, offset }),
                from_frame: Some(segment),
                latest_events: offset as u32 % 3,
            }
            .encode_to_vec(),
        )
    });
    let mark = any::<Option<i32>>().prop_map(|frame| {
        ("Ring.Mark".to_owned(), MarkRequest { frame: frame.or(Some(-1)), ..MarkRequest::default() }.encode_to_vec())
    });
    (1..4u64, prop_oneof![noise, pull, mark]).prop_map(|(id, (method, body))| Request { id, method, body })
}

#[test]
fn damaged_frames_end_only_their_own_connection() {
    let folder = tempfile::tempdir().unwrap();
    let (state, recorder, id) = (StateDir::of(folder.path()), Recorder::idle(), "game_1".to_owned());
    let clip = ClipRow { game_id: id.clone(), tick_rate: 60, ..ClipRow::default() };
    let options = LinkOptions {
        state: state.clone(),
        id,
        role: Role::Game,
        preferred_port: 0,
        launch: None,
        recorder: Some(recorder.clone()),
    };
    let link = Link::open(options).unwrap();
    recorder.start(state, SpoolHeader { clip: Some(clip), ..SpoolHeader::default() }, Settings::default()).unwrap();
    let framed = |requests: &[Request]| {
        let mut bytes = Vec::new();
        append_framed(&mut bytes, &Hello { protocol: PROTOCOL, token: link.shared.token.clone(), ..Hello::default() });
        requests.iter().for_each(|request| append_framed(&mut bytes, request));
        bytes
    };
    let connect = || TcpStream::connect((Ipv4Addr::LOCALHOST, link.port)).unwrap();

    let damage = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..3);
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    let outcome =
        TestRunner::new(config).run(&(prop::collection::vec(request(), 1..6), damage), |(requests, damage)| {
            let mut bytes = framed(&requests);
            damage.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
            // The link may hang up on it at any point.
            let mut rude = connect();
            let _ = rude
                .write_all(&bytes)
                .and_then(|()| rude.shutdown(Shutdown::Write))
                .and_then(|()| rude.read_to_end(&mut bytes));

            let mut polite = connect();
            polite.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            polite.write_all(&framed(&[Request { id: 9, method: "Ring.Report".into(), body: Vec::new() }])).unwrap();
            let mut heard = Vec::new();
            // An empty Welcome comes first, which is a length of zero.
            let answer = loop {
                let mut chunk = [0; 256];
                let length = polite.read(&mut chunk).unwrap();
                prop_assert!(length > 0);
                heard.extend(&chunk[..length]);
                if let Some(answer) = read_framed::<Response>(heard.get(4..).unwrap_or_default()).next() {
                    break answer;
                }
            };
            prop_assert_eq!((answer.id, answer.error), (9, None));
            Ok(())
        });
    recorder.finish();
    outcome.unwrap();
}
