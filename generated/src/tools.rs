//! The tools: their catalog, and the server's handler traits and dispatch.

use std::pin::Pin;

use prost::Message;

use crate::{Place, Result, Suite, decode};

/// The encoded `FileDescriptorSet` of the schema.
pub static DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

pub struct Tool {
    pub name: &'static str,
    /// The parameter that picks the action; empty for a tool with a single one.
    pub selector: &'static str,
    pub suite: Suite,
    /// The tool's entry in `tools/list`, as JSON.
    pub listing: &'static str,
    pub actions: &'static [Action],
}

pub struct Action {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub method: &'static str,
    /// The names of the action's request and response messages.
    pub request: &'static str,
    pub response: &'static str,
    pub place: Place,
    pub writes: bool,
    /// The default token budget; 0 for a result that is always small.
    pub budget: u32,
    /// The fields of `CommonParams` that the action takes.
    pub common_params: &'static [&'static str],
    pub help: &'static str,
}

type Outcome<'a> = Pin<Box<dyn Future<Output = Result<Vec<u8>>> + Send + 'a>>;

fn run<'a, Q, A, F>(body: Vec<u8>, handler: impl FnOnce(Q) -> F + Send + 'a) -> Outcome<'a>
where
    Q: Message + Default,
    A: Message,
    F: Future<Output = Result<A>> + Send,
{
    Box::pin(async move {
        let answer = handler(decode(&body)?);
        Ok(answer.await?.encode_to_vec())
    })
}

include!(concat!(env!("OUT_DIR"), "/tools.rs"));
