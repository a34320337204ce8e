//! Matching brackets.

use ropey::Rope;

/// How many bytes are searched for a partner.
const REACH: usize = 20_000;
const PAIRS: [(u8, u8); 3] = [(b'(', b')'), (b'[', b']'), (b'{', b'}')];

/// The bracket that closes `opener`.
pub(crate) fn closer_of(opener: char) -> Option<char> {
    PAIRS.iter().find(|pair| char::from(pair.0) == opener).map(|pair| char::from(pair.1))
}

/// Whether `character` closes a bracket.
pub(crate) fn is_closer(character: char) -> bool {
    PAIRS.iter().any(|pair| char::from(pair.1) == character)
}

/// The first of `bytes` that is a `wanted` with no `nested` of its own before it.
fn unbalanced(
    bytes: impl Iterator<Item = (usize, u8)>,
    nested: u8,
    wanted: u8,
    counts: impl Fn(usize) -> bool,
) -> Option<usize> {
    let mut depth = 0usize;
    for (offset, byte) in
        bytes.take(REACH).filter(|&(offset, byte)| (byte == nested || byte == wanted) && counts(offset))
    {
        match (byte == wanted, depth) {
            (true, 0) => return Some(offset),
            (true, _) => depth -= 1,
            (false, _) => depth += 1,
        }
    }
    None
}

fn backwards(text: &Rope, offset: usize) -> impl Iterator<Item = (usize, u8)> {
    (0..offset).rev().zip(text.bytes_at(offset).reversed())
}

/// The opening bracket that a `closer` typed at `offset` would close.
pub(crate) fn opener_before(text: &Rope, offset: usize, closer: char) -> Option<usize> {
    let &(open, close) = PAIRS.iter().find(|pair| char::from(pair.1) == closer)?;
    unbalanced(backwards(text, offset), close, open, |_| true)
}

/// The bracket beside `cursor` and its partner. Brackets in code and those where `is_prose` (strings, comments)
/// don't match each other.
pub(crate) fn pair_at(text: &Rope, cursor: usize, is_prose: impl Fn(usize) -> bool) -> Option<(usize, usize)> {
    [Some(cursor), cursor.checked_sub(1)].into_iter().flatten().find_map(|at| {
        let byte = text.get_byte(at)?;
        let &(open, close) = PAIRS.iter().find(|pair| pair.0 == byte || pair.1 == byte)?;
        let counts = |offset| is_prose(offset) == is_prose(at);
        let partner = if byte == open {
            unbalanced((at + 1..).zip(text.bytes_at(at + 1)), open, close, counts)
        } else {
            unbalanced(backwards(text, at), close, open, counts)
        };
        Some((at, partner?))
    })
}
