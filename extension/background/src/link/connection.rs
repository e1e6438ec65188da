//! One client: the handshake, then its requests and their answers.

use std::collections::HashMap;
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, SinkExt, StreamExt};
use prost::Message;
use theatre_schema::engine::Job;
use theatre_schema::{Error, ErrorCode, Hello, MAX_FRAME_BYTES, PROTOCOL, Request, Response, Result, VERSION, Welcome};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use super::Shared;
use crate::{cause_of, secrets};

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);
/// Until a client has shown the token, it cannot make the game reserve more than this.
const MAX_HELLO_BYTES: usize = 1024;
const MAX_PENDING: usize = 64;

type Frames = Framed<TcpStream, LengthDelimitedCodec>;
/// The cancellation flag of each running request, by its id.
type Pending = HashMap<u64, Arc<AtomicBool>>;

pub(super) async fn serve(socket: TcpStream, shared: &Shared) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut frames = LengthDelimitedCodec::builder().max_frame_length(MAX_HELLO_BYTES).new_framed(socket);
    let Some(hello) = tokio::time::timeout(HANDSHAKE_DEADLINE, frames.next()).await? else { return Ok(()) };
    let hello = Hello::decode(hello?)?;
    let refusal = refusal(&hello, &shared.token);
    let accepted = refusal.is_none();
    frames.send(Bytes::from(Welcome { refusal }.encode_to_vec())).await?;
    if !accepted {
        return Ok(());
    }
    frames.codec_mut().set_max_frame_length(MAX_FRAME_BYTES);

    let lasting = usize::from(!hello.transient);
    shared.lasting_clients.fetch_add(lasting, Ordering::Relaxed);
    let mut pending = HashMap::new();
    let outcome = serve_despite_panics(&mut frames, shared, &mut pending).await;
    pending.values().for_each(|cancelled| cancelled.store(true, Ordering::Relaxed));
    shared.lasting_clients.fetch_sub(lasting, Ordering::Relaxed);
    outcome
}

fn refusal(hello: &Hello, token: &str) -> Option<Error> {
    if hello.token != token {
        return Some(Error::new(ErrorCode::NotConnected, "The token is not this process's."));
    }
    if hello.protocol == PROTOCOL {
        return None;
    }
    let message = format!(
        "Godot runs the extension of Theatre {VERSION} (protocol {PROTOCOL}), and this is Theatre {} (protocol {}).",
        hello.version, hello.protocol
    );
    Some(Error::new(ErrorCode::VersionMismatch, message).suggest("Run `theatre deploy`, then restart Godot."))
}

/// A panic fails the requests that were under way, with its cause, and the client may go on.
async fn serve_despite_panics(frames: &mut Frames, shared: &Shared, pending: &mut Pending) -> io::Result<()> {
    loop {
        let panic = match AssertUnwindSafe(serve_requests(frames, shared, pending)).catch_unwind().await {
            Ok(outcome) => return outcome,
            Err(panic) => panic,
        };
        let error = Error::internal(format!("The extension's link thread panicked: {}", cause_of(&*panic)));
        for (id, cancelled) in std::mem::take(pending) {
            cancelled.store(true, Ordering::Relaxed);
            frames.send(response(id, Err(error.clone()))).await?;
        }
    }
}

/// While an answer is being sent nothing is read, so a client that never reads only stalls itself.
async fn serve_requests(frames: &mut Frames, shared: &Shared, pending: &mut Pending) -> io::Result<()> {
    let (answered, mut answers) = mpsc::unbounded_channel::<(u64, Result<Vec<u8>>)>();
    loop {
        tokio::select! {
            biased;
            Some((id, outcome)) = answers.recv() => {
                pending.remove(&id);
                frames.send(response(id, outcome)).await?;
            }
            () = shared.closing.cancelled() => return Ok(()),
            frame = frames.next(), if pending.len() < MAX_PENDING => {
                let Some(frame) = frame else { return Ok(()) };
                let Request { id, method, body } = Request::decode(frame?)?;
                if let Some(cancelled) = pending.get(&id) {
                    cancelled.store(true, Ordering::Relaxed);
                } else if !method.is_empty() {
                    let cancelled = pending.entry(id).or_default().clone();
                    let answered = answered.clone();
                    // The client's next call may check that the process is alive, which needs the run file.
                    shared.restore_run_file();
                    (shared.route)(Job::new(method, body, cancelled, move |outcome| drop(answered.send((id, outcome)))));
                }
            }
        }
    }
}

fn response(id: u64, outcome: Result<Vec<u8>>) -> Bytes {
    const ENVELOPE_BYTES: usize = 32;
    let (body, error) = match outcome {
        Ok(body) if body.len() + ENVELOPE_BYTES > MAX_FRAME_BYTES => {
            let message = format!("The answer is larger than the link's limit of {} MiB.", MAX_FRAME_BYTES >> 20);
            (Vec::new(), Some(Error::new(ErrorCode::LimitExceeded, message).suggest("Ask for less at once.")))
        }
        Ok(body) => (body, None),
        Err(error) => {
            let (message, suggestion) = (secrets::mask(error.message), secrets::mask(error.suggestion));
            (Vec::new(), Some(Error { message, suggestion, ..error }))
        }
    };
    Response { id, body, error }.encode_to_vec().into()
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use theatre_storage::run::{Role, RunFile};
    use theatre_storage::state_dir::StateDir;
    use tokio::net::TcpListener;

    use super::*;
    use crate::link::Registration;

    #[tokio::test]
    async fn a_panic_is_the_answer_to_its_request_and_the_next_is_served() {
        let folder = tempfile::tempdir().unwrap();
        let (id, token) = ("game_1".into(), String::new());
        let run = RunFile { id, role: Role::Game, pid: 0, port: 0, token, started_unix_ms: 0, launch: None };
        let shared = Shared {
            token: String::new(),
            route: Box::new(|job| if job.method == "Bad" { panic!("on purpose") } else { job.refuse() }),
            lasting_clients: Default::default(),
            registration: Registration::new(StateDir::of(folder.path()), run).unwrap(),
            recorder: None,
            closing: Default::default(),
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let asking = async move {
            let mut frames = LengthDelimitedCodec::builder().new_framed(client);
            let mut ask = async |message: Vec<u8>| {
                frames.send(Bytes::from(message)).await.unwrap();
                frames.next().await.unwrap().unwrap()
            };
            ask(Hello { protocol: PROTOCOL, ..Hello::default() }.encode_to_vec()).await;
            let request = |id, method: &str| Request { id, method: method.into(), body: Vec::new() }.encode_to_vec();
            let answers = [ask(request(1, "Bad")).await, ask(request(2, "Good")).await];
            answers.map(|answer| Response::decode(answer).unwrap().error.unwrap())
        };
        let (_, [bad, good]) = tokio::join!(serve(listener.accept().await.unwrap().0, &shared), asking);
        assert_eq!(bad.message, "The extension's link thread panicked: on purpose");
        assert_eq!(good.code(), ErrorCode::VersionMismatch);
    }
}
