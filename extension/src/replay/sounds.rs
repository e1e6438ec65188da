//! Makes sounds follow game time while a game is frozen, stepped or replayed.
//!
//! To stop the audio thread from advancing the sounds, Theatre *holds* it: it sets a playback speed that rounds to
//! zero. Theatre then mixes each sound itself, by one tick's samples per tick, so the engine's own code decides how
//! pitch, loops and each kind of stream behave.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use godot::classes::{AudioServer, AudioStream, SceneTree};
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::RecordedSignal;

use super::playback::Playback;
use super::signal_sources::{self, Name, find, take_due};
use super::tape::{is_playing_tape, is_same_code, with_tape};
use crate::globals::Local;
use crate::raw::{Returns, TypedGetter};
use crate::{clock, paths};

const FINISHED: &str = "finished";
/// At this speed the engine's resampler rounds its step down to zero.
const HELD_SPEED: f32 = 1e-9;
/// An audio driver that runs for this long has mixed at least one of the engine's blocks.
const BLOCK_SECONDS: f64 = 0.025;
const LONGEST_WAIT: Duration = Duration::from_secs(2);

struct Sounds {
    /// The game's own `playback_speed_scale`, while the audio thread is held.
    held_speed: Option<f32>,
    /// The players without a position, and those with one. The engine ends the latter's sounds in physics ticks.
    groups: [Group; 2],
    known: FxHashSet<InstanceId>,
    /// Whether the game's code never reads a sound's position.
    may_skip: bool,
    /// The players that Theatre has paused while the game waits. It is `None` while the game does not wait.
    paused: Option<Vec<InstanceId>>,
    /// The last process frame in which the recorded run's sound card ended a sound of each player.
    last_taped_ends: HashMap<Name, i32>,
}

struct Group {
    players: Vec<Player>,
    /// The engine processes a player only while it has a sound, so this tells whether it has one.
    is_processing: TypedGetter<Node>,
    last_tick: i32,
    /// Some sound is behind game time, because it was waiting for the tape.
    is_behind: bool,
}

struct Player {
    node: Gd<Node>,
    /// The player's sounds, oldest first.
    playbacks: Vec<Playback>,
    /// The engine shows only a player's newest playback, and goes on showing it for a moment after it has ended.
    newest: Option<InstanceId>,
}

/// A player whose sounds are to be mixed now.
struct Due(InstanceId, Vec<Playback>);

fn with_sounds<T>(work: impl FnOnce(&mut Sounds) -> T) -> Option<T> {
    Local::Sounds.with(work)
}

pub(super) fn open(tree: &Gd<SceneTree>, starts_frozen: bool, may_skip: bool) {
    let group = |method| Group {
        players: Vec::new(),
        is_processing: TypedGetter::new(method, Returns::Bool),
        last_tick: 0,
        is_behind: false,
    };
    let groups = [group("is_processing_internal"), group("is_physics_processing_internal")];
    let mut last_taped_ends = HashMap::new();
    with_tape(|tape| {
        for (process_frame, recorded) in
            tape.playing.iter().filter(|it| !it.is_same_code).flat_map(|it| it.later_signals())
        {
            if recorded.signal == FINISHED && !recorded.follows_game_time {
                last_taped_ends.insert((recorded.node, recorded.ordinal), process_frame);
            }
        }
    });
    let known = FxHashSet::default();
    Local::Sounds.set(Sounds { held_speed: None, groups, known, may_skip, paused: None, last_taped_ends });
    follow_game_time(starts_frozen);
    tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", |_| schedule(true)));
    tree.clone().connect("process_frame", &Callable::from_fn("Theatre", |_| schedule(false)));
}

pub(super) fn close() {
    Local::Sounds.take::<Sounds>();
}

pub(super) fn player_added(node: Gd<Node>, is_positional: bool) {
    signal_sources::record(node.clone(), &[FINISHED]);
    with_sounds(|sounds| {
        let players = &mut sounds.groups[usize::from(is_positional)].players;
        // Pruning only when the list is full keeps the cost per node constant.
        if players.len() == players.capacity() {
            players.retain(|player| player.node.is_instance_valid());
            players.reserve(players.len());
            sounds.known.retain(|id| id.lookup_validity());
        }
        if sounds.known.insert(node.instance_id()) {
            players.push(Player { node, playbacks: Vec::new(), newest: None });
        }
    });
}

/// Holds the audio thread or lets it run. A replay of the same code is always held, since its tape ends its sounds.
pub(super) fn follow_game_time(is_frozen: bool) {
    let must_hold = is_frozen || is_same_code();
    with_sounds(|sounds| {
        if !must_hold && sounds.held_speed.is_none() {
            return;
        }
        if !must_hold {
            sounds.seek_all();
        }
        let mut server = AudioServer::singleton();
        // Code that Theatre has not adapted sets the engine's speed directly.
        let speed = Some(server.get_playback_speed_scale()).filter(|speed| *speed != HELD_SPEED).or(sounds.held_speed);
        sounds.held_speed = speed.filter(|_| must_hold);
        server.set_playback_speed_scale(if must_hold { HELD_SPEED } else { speed.unwrap_or(1.0) });
    });
}

pub(super) fn reads_position(code: &str) -> bool {
    code.contains("playback_position")
}

/// Call this before an agent's code runs, so that it finds the sounds where game time has taken them.
pub(crate) fn prepare_sounds_for(code: &str) {
    if reads_position(code) {
        with_sounds(Sounds::seek_all);
    }
}

/// Pauses the players of a frozen game, because playlists and interactive music ignore the playback speed.
pub(super) fn pause() {
    let pause_playing = |player: &Player| {
        let mut node = player.node.clone();
        node.get("playing").booleanize().then(|| node.call("set_stream_paused", vslice![true]))?;
        Some(node.instance_id())
    };
    with_sounds(|Sounds { groups, paused, .. }| {
        let active = groups
            .iter()
            .flat_map(|group| group.players.iter().filter(|player| player.is_active(&group.is_processing)));
        paused.get_or_insert_with(|| active.filter_map(pause_playing).collect());
    });
}

/// Undoes `pause`. Call this before the game or an agent can look at a player.
pub(super) fn resume() {
    let paused = with_sounds(|sounds| sounds.paused.take()).flatten().unwrap_or_default();
    for mut player in paused.into_iter().filter_map(paths::node_in_tree) {
        player.call("set_stream_paused", vslice![false]);
    }
}

/// The game's own `playback_speed_scale`. It is `None` while the audio thread runs.
pub(super) fn held_speed() -> Option<f32> {
    with_sounds(|sounds| sounds.held_speed).flatten()
}

pub(super) fn set_speed(speed: f32) {
    // The engine reports a speed that is not positive.
    if speed > 0.0 && held_speed().is_some() {
        with_sounds(|sounds| sounds.held_speed = Some(speed));
    } else {
        AudioServer::singleton().set_playback_speed_scale(speed);
    }
}

/// Arranges this tick's or this frame's work. The engine emits `finished` while nodes are processed, and a timer of zero
/// seconds is the nearest later moment.
fn schedule(in_physics: bool) {
    let is_due = |tick: i32, recorded: &RecordedSignal| {
        let is_positional = |player: Gd<Node>| !player.is_class("AudioStreamPlayer");
        recorded.signal == FINISHED
            && (!in_physics || tick <= clock::frame() && find(recorded).is_some_and(is_positional))
    };
    let taped = take_due(is_due);
    let work = with_sounds(|sounds| {
        let (is_held, group) = (sounds.held_speed.is_some(), &mut sounds.groups[usize::from(in_physics)]);
        let ticks = clock::frame() - std::mem::replace(&mut group.last_tick, clock::frame());
        let ticks = if is_held { ticks } else { 0 };
        (!group.players.is_empty() && (ticks > 0 || group.is_behind)).then_some(ticks)
    });
    let ticks = work.flatten();
    if taped.is_empty() && ticks.is_none() {
        return;
    }
    let run = move |_: &[&Variant]| {
        taped.iter().for_each(end_as_recorded);
        if let Some(ticks) = ticks {
            let seconds = f64::from(ticks) / f64::from(clock::tick_rate());
            let due = with_sounds(|sounds| sounds.pass_time(in_physics, seconds));
            due.into_iter().flatten().for_each(|due| advance(due, in_physics));
        }
    };
    let timer =
        paths::scene_tree().and_then(|mut tree| tree.create_timer_ex(0.0).process_in_physics(in_physics).done());
    timer.map(|mut timer| timer.connect("timeout", &Callable::from_fn("Theatre", run)));
}

fn end_as_recorded(recorded: &RecordedSignal) {
    let is_meant =
        |player: &Gd<Node>| is_same_code() || !recorded.follows_game_time && player.get("playing").booleanize();
    if let Some(mut player) = find(recorded).filter(is_meant) {
        player.call("stop", &[]);
        signal_sources::emit(player, FINISHED, recorded.follows_game_time);
    }
}

impl Sounds {
    fn seek_all(&mut self) {
        let players = self.groups.iter_mut().flat_map(|group| &mut group.players);
        players.flat_map(|player| &mut player.playbacks).for_each(Playback::seek);
    }

    /// Adds game time to each sound that is playing. A sound whose end is on the tape falls behind instead of being
    /// mixed, and catches up if the game runs on after the tape.
    fn pass_time(&mut self, in_physics: bool, seconds: f64) -> Vec<Due> {
        let (is_same_code, has_tape) = (is_same_code(), is_playing_tape());
        let ends = &self.last_taped_ends;
        let is_ended_later = |id| {
            let last_end = signal_sources::name_of(id).and_then(|name| ends.get(&name).copied());
            last_end.is_some_and(|process_frame| process_frame >= clock::process_frame())
        };
        let (group, mut due) = (&mut self.groups[usize::from(in_physics)], Vec::new());
        group.is_behind = false;
        for player in &mut group.players {
            if !player.is_active(&group.is_processing) {
                player.playbacks.clear();
                continue;
            }
            player.look_for_new_playback(self.may_skip);
            let is_running = player.node.is_inside_tree()
                && (!in_physics || player.node.can_process())
                && !player.node.call("get_stream_paused", &[]).booleanize();
            player.playbacks.iter_mut().filter(|_| is_running).for_each(|playback| playback.behind += seconds);
            let id = player.node.instance_id();
            if is_same_code || has_tape && is_ended_later(id) {
                group.is_behind = true;
            } else if is_running && !player.skip(self.held_speed) {
                due.push(Due(id, player.playbacks.clone()));
            }
        }
        due
    }
}

impl Player {
    fn is_active(&self, is_processing: &TypedGetter<Node>) -> bool {
        is_processing.read(&self.node).word(0) != 0
    }

    /// Says whether the player has one sound, which needs no mixing in this tick.
    fn skip(&mut self, held_speed: Option<f32>) -> bool {
        let ([playback], Some(speed)) = (self.playbacks.as_mut_slice(), held_speed) else { return false };
        playback.skip(|| f64::from(speed * pitch_of(&self.node)))
    }

    fn look_for_new_playback(&mut self, may_skip: bool) {
        let newest = newest_playback(&mut self.node);
        let is_new = std::mem::replace(&mut self.newest, newest) != newest;
        if let Some(id) = newest.filter(|id| is_new && self.playbacks.iter().all(|known| known.id != *id)) {
            let stream = self.node.get("stream").try_to::<Gd<AudioStream>>().ok();
            self.playbacks.push(Playback::new(id, stream.as_ref().filter(|_| may_skip)));
            let is_monophonic = stream.is_some_and(|stream| stream.is_monophonic());
            let limit = if is_monophonic { 1 } else { self.node.get("max_polyphony").try_to::<u32>().unwrap_or(1) };
            self.playbacks.drain(..self.playbacks.len().saturating_sub(limit as usize));
        }
    }
}

fn pitch_of(player: &Gd<Node>) -> f32 {
    player.get("pitch_scale").try_to().unwrap_or(1.0)
}

fn newest_playback(player: &mut Gd<Node>) -> Option<InstanceId> {
    player.call("has_stream_playback", &[]).booleanize().then(|| player.call("get_stream_playback", &[]).object_id())?
}

/// Mixes a player's sounds, and emits `finished` if one ends.
fn advance(Due(id, mut playbacks): Due, in_physics: bool) {
    let Some(mut player) = paths::node_in_tree(id) else { return };
    // Another player's `finished` may have made the game stop this one or start it again.
    let newest = newest_playback(&mut player);
    let update = |work: &mut dyn FnMut(&mut Player)| {
        with_sounds(|sounds| {
            let mut players = sounds.groups[usize::from(in_physics)].players.iter_mut();
            players.find(|known| known.node.instance_id_unchecked() == id).map(work)
        })
    };
    let mut is_current = false;
    update(&mut |known| is_current = known.newest == newest);
    if !is_current || playbacks.is_empty() {
        return;
    }
    let (mut server, count) = (AudioServer::singleton(), playbacks.len());
    let (pitch, engine_speed) = (pitch_of(&player), server.get_playback_speed_scale());
    // The lock keeps the audio thread from seeing the real speed, and from ending the sound in a frame of its choice.
    server.lock();
    server.set_playback_speed_scale(held_speed().unwrap_or(engine_speed));
    playbacks.retain_mut(|playback| playback.mix(pitch, in_physics));
    server.set_playback_speed_scale(engine_speed);
    if playbacks.is_empty() {
        player.call("stop", &[]);
    }
    server.unlock();
    update(&mut |known| known.playbacks.clone_from(&playbacks));
    if playbacks.is_empty() {
        signal_sources::emit(player, FINISHED, true);
    } else if playbacks.len() < count && is_listened_to(&player) {
        wait_for_audio_thread();
    }
}

fn is_listened_to(player: &Gd<Node>) -> bool {
    let is_games =
        |link: VarDictionary| link.at("callable").try_to::<Callable>().is_ok_and(|it| !it.is_rust_callable());
    player.get_signal_connection_list(FINISHED).iter_shared().any(is_games)
}

/// Only the audio thread can end one of a player's several sounds. Waiting for it makes the player emit `finished` the
/// next time that it is processed.
fn wait_for_audio_thread() {
    let began = Instant::now();
    let has_mixed =
        || began.elapsed().as_secs_f64() - AudioServer::singleton().get_time_since_last_mix() > BLOCK_SECONDS;
    while !has_mixed() && began.elapsed() < LONGEST_WAIT {
        thread::sleep(Duration::from_millis(2));
    }
}
