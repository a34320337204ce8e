//! What the user has been shown of a reply, across attempts, so that a retry repeats nothing.

use crate::StreamEvent;

/// Tells the user.
pub(crate) type Emit<'a> = &'a (dyn Fn(StreamEvent) + Sync);

pub(crate) struct Shown<'a> {
    on_event: Emit<'a>,
    text: Track,
    thinking: Track,
}

#[derive(Default)]
struct Track {
    sent: String,
    /// How many bytes of the current attempt are known to equal `sent`.
    agreed: usize,
}

impl Track {
    /// Whether what was sent is still true, given what the attempt has said by `now`.
    fn holds(&self, now: &str, finished: bool) -> bool {
        let common = now.len().min(self.sent.len());
        now.len() >= self.agreed
            && now.as_bytes()[self.agreed..common] == self.sent.as_bytes()[self.agreed..common]
            && !(finished && now.len() < self.sent.len())
    }

    fn advance(&mut self, now: &str) -> Option<String> {
        self.agreed = now.len();
        let new = now.get(self.sent.len()..).filter(|new| !new.is_empty())?;
        self.sent.push_str(new);
        Some(new.to_owned())
    }
}

impl<'a> Shown<'a> {
    pub fn new(on_event: Emit<'a>) -> Self {
        Self { on_event, text: Track::default(), thinking: Track::default() }
    }

    pub fn emit(&self, event: StreamEvent) {
        (self.on_event)(event);
    }

    pub fn notice(&self, text: String) {
        self.emit(StreamEvent::Notice(text));
    }

    /// Says that what follows is told from its beginning again.
    pub fn rewind(&mut self) {
        self.text.agreed = 0;
        self.thinking.agreed = 0;
    }

    /// Brings the user up to date with all that the current attempt has said.
    pub fn sync(&mut self, thinking: &str, text: &str, finished: bool) {
        if !(self.thinking.holds(thinking, finished) && self.text.holds(text, finished)) {
            (self.thinking, self.text) = Default::default();
            self.emit(StreamEvent::Discard);
        }
        if let Some(new) = self.thinking.advance(thinking) {
            self.emit(StreamEvent::Thinking(new));
        }
        if let Some(new) = self.text.advance(text) {
            self.emit(StreamEvent::Text(new));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each attempt is the states that its text goes through.
    fn events(attempts: &[&[&str]]) -> Vec<String> {
        let events = parking_lot::Mutex::new(Vec::new());
        let on_event =
            |event| events.lock().push(if let StreamEvent::Text(text) = event { text } else { "✗".into() });
        let mut shown = Shown::new(&on_event);
        let mut last = "";
        for attempt in attempts {
            shown.rewind();
            for text in *attempt {
                shown.sync("", text, false);
                last = text;
            }
        }
        shown.sync("", last, true);
        events.into_inner()
    }

    #[test]
    fn a_retry_adds_only_what_is_new_or_starts_over() {
        assert_eq!(events(&[&["Hé", "Héllo w"], &["H", "Héllo world"]]), ["Hé", "llo w", "orld"]);
        assert_eq!(events(&[&["Hello"], &["He", "Hey"]]), ["Hello", "✗", "Hey"]);
        assert_eq!(events(&[&["Hello"], &["He"]]), ["Hello", "✗", "He"]);
    }
}
