//! The library's errors in the user's words. Its own texts are full of Rust types, and quote addresses with their tokens.

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use benchmate_sys::text::headline;

pub(super) const CLOSED: &str = "it closed the connection";
/// A server's error page may be a whole web page.
const MOST_CHARS: usize = 300;

pub(super) fn at_start(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => of_transport(error),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.into(),
        ClientInitializeError::JsonRpcError(error) => format!("it refused: {}", headline(&error.message, MOST_CHARS)),
        other => headline(&other.to_string(), MOST_CHARS),
    }
}

pub(super) fn of_request(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.to_string(),
        ServiceError::TransportSend(error) => of_transport(error),
        ServiceError::TransportClosed => CLOSED.into(),
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("its answer is over the limit of {} MiB", max_line_length >> 20)
        }
        other => headline(&other.to_string(), MOST_CHARS),
    }
}

fn of_transport(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            format!("it can't be reached: {}", benchmate_llm::http::cause(error))
        }
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "it refused access. Put a valid token in its `headers`".into()
        }
        Some(other) => headline(other.to_string().trim_end_matches([':', ' ']), MOST_CHARS),
        // A pipe fails in only one way.
        None => CLOSED.into(),
    }
}
