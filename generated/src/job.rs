//! A request on its way to a handler, and the way back for its answer.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use prost::Message;

use crate::{Error, ErrorCode, Result, VERSION, decode};

type Reply = Box<dyn FnOnce(Result<Vec<u8>>) + Send>;

pub struct Job {
    pub method: String,
    body: Vec<u8>,
    responder: Responder<()>,
}

/// Answers one request. Dropping it unused, as a panic does, answers with an error.
pub struct Responder<T> {
    reply: Option<Reply>,
    cancelled: Arc<AtomicBool>,
    result: PhantomData<fn(T)>,
}

impl Job {
    pub fn new(
        method: String,
        body: Vec<u8>,
        cancelled: Arc<AtomicBool>,
        reply: impl FnOnce(Result<Vec<u8>>) + Send + 'static,
    ) -> Self {
        let responder = Responder { reply: Some(Box::new(reply)), cancelled, result: PhantomData };
        Self { method, body, responder }
    }

    pub(crate) fn answer<Q: Message + Default, A: Message>(self, handler: impl FnOnce(Q) -> Result<A>) {
        self.defer(|request, responder| responder.send(handler(request)));
    }

    pub(crate) fn defer<Q: Message + Default, A: Message>(mut self, handler: impl FnOnce(Q, Responder<A>)) {
        let (reply, cancelled) = (self.responder.reply.take(), self.responder.cancelled.clone());
        let responder = Responder { reply, cancelled, result: PhantomData };
        // A call that has been given up must not take effect later.
        if responder.is_cancelled() {
            return;
        }
        match decode(&self.body) {
            Ok(request) => handler(request, responder),
            Err(error) => responder.send(Err(error)),
        }
    }

    /// Answers that this process has no such method.
    pub fn refuse(self) {
        let message = format!("The extension (version {VERSION}) does not serve {}.", self.method);
        self.fail(Error::new(ErrorCode::VersionMismatch, message).suggest("Run `theatre deploy`, then restart Godot."));
    }

    pub fn fail(self, error: Error) {
        self.responder.send(Err(error));
    }
}

impl<T: Message> Responder<T> {
    pub fn send(mut self, result: Result<T>) {
        if let Some(reply) = self.reply.take() {
            reply(result.map(|message| message.encode_to_vec()));
        }
    }

    /// Whether the client has cancelled the request or gone away.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl<T> Drop for Responder<T> {
    fn drop(&mut self) {
        if let Some(reply) = self.reply.take() {
            reply(Err(Error::internal("The extension dropped the request; the engine's log may say why.")));
        }
    }
}
