//! The other forms in which programs commonly print a value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

/// Shorter values would match by chance, and longer ones are whole keys or documents, which are encoded already.
const LENGTHS: std::ops::RangeInclusive<usize> = 8..=512;

/// `value` in Base64, hexadecimal, a URL, a JSON string and UTF-16.
pub(super) fn of(value: &str) -> Vec<String> {
    if !LENGTHS.contains(&value.len()) {
        return Vec::new();
    }
    let hexadecimal: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    let in_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let in_json = serde_json::Value::from(value).to_string();
    let mut forms = vec![
        hexadecimal.to_uppercase(),
        hexadecimal,
        in_form.replace('+', "%20"),
        in_form.replace('+', "%20").replace("%2F", "/"),
        in_form,
        in_json[1..in_json.len() - 1].to_owned(),
        value.chars().map(String::from).collect::<Vec<_>>().join("\0"),
    ];
    // In a longer text it starts at any of three offsets, and shares its first and last letter with its neighbours.
    for offset in 0..3 {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6];
        forms.extend([own.to_owned(), own.replace('+', "-").replace('/', "_")]);
    }
    forms
}
