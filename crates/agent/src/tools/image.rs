//! The images that a model can be sent.

use base64::prelude::{BASE64_STANDARD, Engine};
use benchmate_llm::Image;

use crate::turn_context::TurnContext;

/// In base64 this is 5 MB, the least that a provider allows.
const MAX_IMAGE_BYTES: u64 = 3_750_000;

/// Refuses an image of `size` bytes that the model can't take. `name` is what messages call it.
pub(super) fn check_fit(context: &TurnContext, name: &str, size: u64) -> Result<(), String> {
    if let Some(model) = context.model().filter(|model| !model.profile.vision) {
        return Err(format!("{name} is an image, and {} can't see images.", model.profile.model));
    }
    if size > MAX_IMAGE_BYTES {
        return Err(format!("{name} is {size} bytes, and an image may have {MAX_IMAGE_BYTES}. Scale it down first."));
    }
    Ok(())
}

/// Goes by the bytes. A server refuses an image that isn't what it claims to be, and would go on refusing the whole
/// history.
pub(super) fn of_bytes(bytes: &[u8]) -> Option<Image> {
    let media_type = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return None,
    };
    Some(Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) })
}

/// One of [`Prompt::images`](crate::Prompt::images).
pub(crate) fn of_prompt(context: &TurnContext, base64: &str) -> Result<Image, String> {
    let bytes = BASE64_STANDARD.decode(base64).map_err(|error| format!("It isn't Base64: {error}"))?;
    check_fit(context, "It", bytes.len() as u64)?;
    of_bytes(&bytes).ok_or_else(|| "It is no PNG, JPEG, GIF or WebP.".to_owned())
}
