//! The server's end of the TCP connection to a game or an editor.

mod discovery;

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use prost::Message;
use prost::bytes::Bytes;
use theatre_schema::{Error, ErrorCode, Hello, MAX_FRAME_BYTES, PROTOCOL, Request, Response, Result, VERSION, Welcome};
use theatre_storage::run::RunFile;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

pub(crate) use discovery::running;

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(5);

type Frames = Framed<TcpStream, LengthDelimitedCodec>;
/// The requests that wait for a response, by id. `None` once the connection has closed.
type Pending = Arc<Mutex<Option<HashMap<u64, oneshot::Sender<Response>>>>>;

/// A connection that any number of calls may use at once. Dropping it closes the connection.
pub(crate) struct Link {
    outgoing: mpsc::UnboundedSender<Request>,
    pending: Pending,
    next_id: AtomicU64,
}

impl Link {
    pub(crate) async fn connect(run: &RunFile, transient: bool) -> Result<Self> {
        let hello = Hello { protocol: PROTOCOL, token: run.token.clone(), version: VERSION.into(), transient };
        let connecting = async { tokio::time::timeout(HANDSHAKE_DEADLINE, handshake(run.port, hello)).await? };
        let (frames, welcome) = connecting.await.map_err(|cause: io::Error| {
            Error::new(ErrorCode::NotConnected, format!("{} (pid {}) does not answer: {cause}.", run.id, run.pid))
                .suggest("It may be quitting, or suspended by a debugger. Try again.")
        })?;
        if let Some(refusal) = welcome.refusal {
            return Err(refusal);
        }
        let (outgoing, requests) = mpsc::unbounded_channel();
        let pending = Arc::new(Mutex::new(Some(HashMap::new())));
        tokio::spawn(transfer_messages(frames, requests, pending.clone()));
        Ok(Self { outgoing, pending, next_id: AtomicU64::new(1) })
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.pending.lock().is_none()
    }

    /// Sends a request and waits for its response, without a deadline. Dropping the future cancels the request.
    pub(crate) async fn send(&self, method: &str, body: Vec<u8>) -> Result<Vec<u8>> {
        let closed = || Error::new(ErrorCode::NotConnected, "The connection to Godot closed.").suggest("Try again.");
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let request = Request { id, method: method.into(), body };
        if request.encoded_len() > MAX_FRAME_BYTES {
            let message = format!("The request is larger than the link's limit of {} MiB.", MAX_FRAME_BYTES >> 20);
            return Err(Error::new(ErrorCode::LimitExceeded, message).suggest("Send less at once."));
        }
        tracing::trace!(id, method, bytes = request.body.len(), "sent");
        let (answered, answer) = oneshot::channel();
        self.pending.lock().as_mut().ok_or_else(closed)?.insert(id, answered);
        let _guard = CancelOnDrop { link: self, id };
        self.outgoing.send(request).map_err(|_| closed())?;
        let response = answer.await.map_err(|_| closed())?;
        response.error.map_or(Ok(response.body), Err)
    }
}

struct CancelOnDrop<'a> {
    link: &'a Link,
    id: u64,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.link.pending.lock().as_mut().is_some_and(|pending| pending.remove(&self.id).is_some()) {
            let _ = self.link.outgoing.send(Request { id: self.id, ..Request::default() });
        }
    }
}

async fn handshake(port: u16, hello: Hello) -> io::Result<(Frames, Welcome)> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    socket.set_nodelay(true)?;
    let mut frames = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_framed(socket);
    frames.send(Bytes::from(hello.encode_to_vec())).await?;
    let welcome = Welcome::decode(frames.next().await.ok_or(io::ErrorKind::UnexpectedEof)??)?;
    Ok((frames, welcome))
}

async fn transfer_messages(frames: Frames, mut requests: mpsc::UnboundedReceiver<Request>, pending: Pending) {
    let (mut sink, mut stream) = frames.split();
    let writing = async {
        while let Some(request) = requests.recv().await {
            // A failed write is ignored, so that the reader still gets the last responses before it sees the connection
            // close.
            let _ = sink.send(Bytes::from(request.encode_to_vec())).await;
        }
    };
    let reading = async {
        while let Some(Ok(Ok(response))) = stream.next().await.map(|frame| frame.map(Response::decode)) {
            if let Some(answered) = pending.lock().as_mut().and_then(|pending| pending.remove(&response.id)) {
                let _ = answered.send(response);
            }
        }
    };
    tokio::select! { () = writing => {}, () = reading => {} }
    pending.lock().take();
}
