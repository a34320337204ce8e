//! Guidance for models of a few billion parameters. They answer from imagination instead of looking, and they write
//! far worse code inside a call's JSON than in a code block. So they are shown the code that a message is about, and
//! what they rewrite in their reply becomes an edit.

pub(crate) mod code;
mod intent;
mod relevant;
mod rewrites;
mod runaway;

use std::path::Path;
use std::sync::Arc;

use benchmate_ast::Language;
use benchmate_llm::{Profile, Reply, Stop, ToolCall, ToolSpec};

use crate::Mode;
use crate::context::prompts;
use crate::tools::{blocking, offers};
use crate::turn::Context;
use intent::Intent;
pub(crate) use runaway::Runaway;

/// Larger models are trained on tool calls well enough to be left to them.
const SMALL_MODEL: u64 = 5_000_000_000;

pub(crate) fn is_small(profile: &Profile) -> bool {
    profile.parameters.is_some_and(|count| count < SMALL_MODEL)
}

fn applies(context: &Context) -> bool {
    !context.scope.chat && context.model().is_some_and(|model| is_small(&model.profile))
}

/// Whether this model may be asked to rewrite code in its reply.
pub(crate) fn takes_rewrites(context: &Context, tools: &[ToolSpec]) -> bool {
    applies(context) && offers(tools, "edit") && offers(tools, "write_file") && context.desk.mode() != Mode::Plan
}

/// Puts the code that the user's `words` are about before `message`, and how to answer after it.
pub(crate) async fn surround(
    context: &Arc<Context>,
    words: String,
    message: String,
    tools: &[ToolSpec],
) -> Result<String, String> {
    if !applies(context) {
        return Ok(message);
    }
    let (intent, mut parts) = (Intent::of(&words), Vec::new());
    // In strict mode nothing is read unasked. Shown a program, a model makes up its output instead of running it.
    if context.desk.mode() != Mode::Strict && intent != Intent::Command {
        let context = context.clone();
        parts = blocking(move || Ok::<_, String>(relevant::show(&context, &words))).await?;
    }
    parts.push(message);
    let advice = match intent {
        Intent::Command => offers(tools, "bash").then_some(prompts::SMALL_RUN),
        _ if context.seen.texts().is_empty() => offers(tools, "grep").then_some(prompts::SMALL_LOOK),
        Intent::Question => Some(prompts::SMALL_ANSWER),
        Intent::Change => takes_rewrites(context, tools).then_some(prompts::SMALL_REWRITE),
    };
    parts.extend(advice.map(|advice| advice.text(&context.scope)).transpose()?);
    Ok(parts.join("\n\n"))
}

/// The calls that the code blocks of a finished reply without calls would amount to.
pub(crate) async fn rewrites(context: &Arc<Context>, request: &str, reply: &Reply) -> Vec<ToolCall> {
    if reply.stop != Stop::End || !reply.message.calls.is_empty() {
        return Vec::new();
    }
    let (context, request, text) = (context.clone(), request.to_owned(), reply.message.text.clone());
    let find = move || {
        let files = context.seen.texts().into_iter().map(|(path, text)| (context.scope.shown(&path), text));
        let is_new =
            |name: &&str| Language::from_path(Path::new(name)).is_some() && !context.scope.root.join(name).exists();
        let new_files: Vec<_> = code::paths(&request).filter(is_new).collect();
        Ok::<_, String>(rewrites::calls(&text, files.collect(), &new_files))
    };
    blocking(find).await.unwrap_or_default()
}

/// Whether an answer reads as if it had made a change.
pub(crate) fn claims_a_change(answer: &str) -> bool {
    ["```", "has been ", "have been ", "I have ", "I've "].iter().any(|sign| answer.contains(sign))
}
