//! Reading JSON whose shape no server promises.

use serde_json::Value;

/// A list field; empty if it is missing or null.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
