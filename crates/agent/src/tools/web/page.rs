//! Turns a response into text for the model.

use encoding_rs::{Encoding, UTF_8};
use htmd::options::{NestingDepthLimit, Options};

const NOT_CONTENT: &[&str] = &["script", "style", "noscript", "template", "svg", "nav", "iframe", "img"];
/// Where a page may declare its encoding, and where a binary file gives itself away.
const OPENING: usize = 1024;
/// The converter recurses, so elements nested deeper are left out.
const MOST_DEPTH: usize = 128;

/// `content_type` is in lower case. The error completes a sentence about the address.
pub(super) fn text(body: &[u8], content_type: &str) -> Result<String, String> {
    let opening = String::from_utf8_lossy(&body[..body.len().min(OPENING)]).to_lowercase();
    let is_html = content_type.contains("html") || (content_type.is_empty() && opening.contains("<html"));
    let encoding = declared_encoding(content_type).or_else(|| declared_encoding(&opening).filter(|_| is_html));
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(body);
    if content_type.contains("pdf") || text.bytes().take(OPENING).any(|byte| byte == 0) {
        return Err(format!("is not text ({content_type}), so it can't be read."));
    }
    if !is_html {
        return Ok(text.into_owned());
    }
    let options = Options { nesting_depth_limit: NestingDepthLimit::Omit(MOST_DEPTH), ..Options::default() };
    let converter = htmd::HtmlToMarkdown::builder().options(options).skip_tags(NOT_CONTENT.to_vec()).build();
    converter.convert(&*text).map_err(|error| format!("could not be converted: {error}."))
}

fn declared_encoding(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

/// At most about `limit` bytes from `offset` on, with the way to the rest.
pub(super) fn excerpt(text: &str, offset: usize, limit: usize) -> Result<String, String> {
    if text.trim().is_empty() {
        return Ok("The page has no text. It may need JavaScript.".into());
    }
    if offset >= text.len() {
        return Err(format!("The page has only {} bytes. Use a smaller offset.", text.len()));
    }
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + limit);
    let rest = if end < text.len() {
        format!("\n[{} more bytes: fetch again with offset {end}]", text.len() - end)
    } else {
        String::new()
    };
    Ok(format!("{}{rest}", &text[start..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_read_in_the_encoding_that_it_declares() {
        assert_eq!(text(b"<meta charset='latin1'><p>caf\xe9", "text/html").unwrap(), "café");
        assert_eq!(text(b"caf\xe9", "text/plain; charset=iso-8859-1").unwrap(), "café");
        assert_eq!(text(b"\xff\xfeh\0i\0", "text/plain").unwrap(), "hi");
        assert!(text(b"\x89PNG\0", "image/png").is_err());
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        let page = format!("<p>top</p>{}deep", "<span>".repeat(20_000));
        assert!(text(page.as_bytes(), "text/html").unwrap().starts_with("top"));
    }
}
