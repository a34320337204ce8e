//! A prompt's content blocks as one message, and the end of its turn as the answer.

use benchmate_protocol::{Degraded, Ending, Outcome, Prompt};
use url::Url;

use super::{failed, invalid};
use crate::schema::{ContentBlock, EmbeddedResourceResource as Resource, Error, PromptResponse, StopReason};

pub(super) fn read(blocks: Vec<ContentBlock>) -> Result<Prompt, Error> {
    let (mut prompt, mut attached) = (Prompt::default(), Vec::new());
    for block in blocks {
        match block {
            ContentBlock::Text(text) => append(&mut prompt.text, &text.text),
            ContentBlock::ResourceLink(link) => append(&mut prompt.text, &mention(&link.uri).unwrap_or(link.uri)),
            ContentBlock::Image(image) => prompt.images.push(image.data),
            ContentBlock::Resource(embedded) => match embedded.resource {
                Resource::TextResourceContents(resource) => {
                    append(&mut prompt.text, &resource.uri);
                    attached.push(format!(
                        "<resource uri={:?}>\n{}\n</resource>",
                        resource.uri,
                        resource.text.trim_end()
                    ));
                }
                Resource::BlobResourceContents(blob)
                    if blob.mime_type.as_ref().is_some_and(|it| it.starts_with("image/")) =>
                {
                    prompt.images.push(blob.blob);
                }
                _ => return Err(invalid("A resource must be text or an image.")),
            },
            _ => return Err(invalid("A prompt can hold text, images and resources, but no audio.")),
        }
    }
    if prompt.text.trim().is_empty() {
        // Some servers refuse a message without words.
        prompt.text =
            prompt.images.first().map(|_| "(image)".to_owned()).ok_or_else(|| invalid("The prompt is empty."))?;
    }
    Ok(Prompt { attachment: (!attached.is_empty()).then(|| attached.join("\n")), ..prompt })
}

/// Keeps blocks from running into each other.
fn append(text: &mut String, more: &str) {
    let has_gap = text.is_empty() || text.ends_with(char::is_whitespace) || more.starts_with(char::is_whitespace);
    text.extend([if has_gap { "" } else { " " }, more]);
}

/// A link to a file as an `@` mention. Editors put lines after it, as `#L3:7` or `#L3-L7`.
fn mention(uri: &str) -> Option<String> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let lines = url.fragment().and_then(|fragment| fragment.strip_prefix('L'));
    let lines = lines.map(|lines| format!(":{}", lines.replace('L', "").replace(':', "-"))).unwrap_or_default();
    Some(format!("@\"{}\"{lines}", url.to_file_path().ok()?.display()))
}

pub(super) fn answer(outcome: Outcome, was_cancelled: bool) -> Result<PromptResponse, Error> {
    Ok(PromptResponse::new(match outcome.ending {
        _ if was_cancelled => StopReason::Cancelled,
        Ending::Interrupted => StopReason::Cancelled,
        Ending::Preflight | Ending::Failed => return Err(failed(outcome.result)),
        Ending::Degraded(Degraded::Length) => StopReason::MaxTokens,
        Ending::Degraded(Degraded::MaxSteps | Degraded::Budget) => StopReason::MaxTurnRequests,
        // A client takes `refusal` to mean that the prompt has left the conversation, which it hasn't.
        Ending::Success | Ending::Degraded(_) => StopReason::EndTurn,
    }))
}
