//! What sequences of keys stand for.

use crate::keys::Key;

/// What the keys pressed so far come to.
#[derive(Debug, PartialEq)]
pub(crate) enum Outcome<T> {
    Bound(T),
    /// They begin a longer sequence.
    Pending,
    Unbound,
}

/// A sequence may have several values: which of them count depends on the mode that the caller is in.
pub(crate) struct KeyTrie<T> {
    values: Vec<T>,
    branches: Vec<(Key, Self)>,
}

impl<T> Default for KeyTrie<T> {
    fn default() -> Self {
        Self { values: Vec::new(), branches: Vec::new() }
    }
}

impl<T: Copy> KeyTrie<T> {
    pub(crate) fn insert(&mut self, keys: &[Key], value: T) {
        let Some((first, rest)) = keys.split_first() else { return self.values.push(value) };
        let index = self.branches.iter().position(|(key, _)| key == first).unwrap_or_else(|| {
            self.branches.push((*first, Self::default()));
            self.branches.len() - 1
        });
        self.branches[index].1.insert(rest, value);
    }

    /// `rank` is `None` for a value that doesn't count now. The lowest rank wins, and of equals the first inserted. A
    /// longer sequence hides the ones that it starts with, so no key ever waits for a timer.
    pub(crate) fn lookup(&self, keys: &[Key], rank: &impl Fn(T) -> Option<u8>) -> Outcome<T> {
        if let Some((first, rest)) = keys.split_first() {
            let branch = self.branches.iter().find(|(key, _)| key == first);
            return branch.map_or(Outcome::Unbound, |(_, branch)| branch.lookup(rest, rank));
        }
        if self.branches.iter().any(|(_, branch)| !matches!(branch.lookup(&[], rank), Outcome::Unbound)) {
            return Outcome::Pending;
        }
        let ranked = self.values.iter().filter_map(|&value| Some((rank(value)?, value)));
        ranked.min_by_key(|(rank, _)| *rank).map_or(Outcome::Unbound, |(_, value)| Outcome::Bound(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::Sequence;

    #[test]
    fn a_sequence_is_pending_only_in_a_mode_where_it_can_be_finished() {
        let keys = |text| Sequence::parse(text).unwrap().0;
        let mut trie = KeyTrie::default();
        for (text, value) in [("g", "insert g"), ("g g", "normal top"), ("g u w", "normal lower")] {
            trie.insert(&keys(text), value);
        }
        let look = |mode: &str, text| trie.lookup(&keys(text), &|value: &str| value.starts_with(mode).then_some(0));
        assert_eq!(look("insert", "g"), Outcome::Bound("insert g"));
        assert_eq!(look("insert", "g g"), Outcome::Unbound);
        assert_eq!([look("normal", "g"), look("normal", "g u")], [Outcome::Pending, Outcome::Pending]);
        assert_eq!(look("normal", "g u w"), Outcome::Bound("normal lower"));
        assert_eq!(look("normal", "g x"), Outcome::Unbound);
    }
}
