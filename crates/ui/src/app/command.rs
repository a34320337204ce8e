//! The one table of commands, which feeds keys, the palette, slash commands, completion, help and hints.

use crate::app::App;
use crate::app::area::{AREAS, Focus};
use crate::command_id::CommandId;

/// Something that the user can ask for.
#[derive(Clone, Copy)]
pub(crate) struct Command {
    pub(crate) id: CommandId,
    pub(crate) title: &'static str,
    /// The default keys. The first is the one shown.
    pub(crate) keys: &'static [&'static str],
    /// Its names after a `/` in the chat.
    pub(crate) slash: &'static [&'static str],
    /// What follows the slash name, as in `[name]`.
    pub(crate) usage: &'static str,
    /// Its keys work only while this has the keyboard.
    pub(crate) focus: Option<Focus>,
    /// While false, its keys fall through, and it is in neither the palette nor the hints.
    pub(crate) when: fn(&App) -> bool,
    /// A word for the status bar.
    pub(crate) hint: Option<&'static str>,
    /// While false, the hint would only take the room of a more useful one.
    pub(crate) hint_when: fn(&App) -> bool,
    /// It is in the palette.
    pub(crate) listed: bool,
    /// Candidates for the slash argument.
    pub(crate) complete: Option<fn(&App, &str) -> Vec<Completion>>,
    /// Gets the slash argument, or nothing.
    pub(crate) run: fn(&mut App, &str),
}

impl Command {
    pub(crate) const fn new(id: CommandId, title: &'static str, run: fn(&mut App, &str)) -> Self {
        Self {
            id,
            title,
            keys: &[],
            slash: &[],
            usage: "",
            focus: None,
            when: |_| true,
            hint: None,
            hint_when: |_| true,
            listed: true,
            complete: None,
            run,
        }
    }

    pub(crate) const fn keys(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }

    pub(crate) const fn slash(self, slash: &'static [&'static str], usage: &'static str) -> Self {
        Self { slash, usage, ..self }
    }

    pub(crate) const fn on(self, focus: Focus) -> Self {
        Self { focus: Some(focus), ..self }
    }

    pub(crate) const fn when(self, when: fn(&App) -> bool) -> Self {
        Self { when, ..self }
    }

    pub(crate) const fn hint(self, label: &'static str) -> Self {
        Self { hint: Some(label), ..self }
    }

    pub(crate) const fn hint_when(self, label: &'static str, hint_when: fn(&App) -> bool) -> Self {
        Self { hint_when, ..self.hint(label) }
    }

    pub(crate) const fn unlisted(self) -> Self {
        Self { listed: false, ..self }
    }

    pub(crate) const fn complete(self, complete: fn(&App, &str) -> Vec<Completion>) -> Self {
        Self { complete: Some(complete), ..self }
    }

    /// The heading that users find it under.
    pub(crate) fn group(&self) -> String {
        match self.id.name().split_once('.').unwrap_or_default().0 {
            "finder" | "tree" => "Files".into(),
            "intel" => "Code".into(),
            "queue" => "Review".into(),
            "setup" => "Model".into(),
            area => crate::text::capitalized(area),
        }
    }
}

/// A candidate for what is being typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Completion {
    pub(crate) text: String,
    pub(crate) detail: String,
}

/// Every command, in the order of the areas.
pub(crate) fn all() -> impl Iterator<Item = &'static Command> {
    AREAS.iter().flat_map(|area| area.commands)
}

/// The command with this id.
pub(crate) fn find(id: CommandId) -> Option<&'static Command> {
    all().find(|command| command.id == id)
}

pub(crate) fn by_slash(name: &str) -> Option<&'static Command> {
    all().find(|command| command.slash.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// Runs `/name argument`. False if there is no such slash command.
pub(crate) fn run_slash(app: &mut App, line: &str) -> bool {
    let Some((name, argument)) = benchmate_agent::slash_command(line.trim()) else { return false };
    let Some(command) = by_slash(name) else { return false };
    if (command.when)(app) {
        (command.run)(app, argument);
    } else {
        app.warn(format!("/{name} has nothing to act on {}.", if app.chat_mode() { "in Chat mode" } else { "now" }));
    }
    true
}

/// Candidates for an input that starts with `/`. Each is the whole new input.
pub(crate) fn complete_slash(app: &App, line: &str) -> Vec<Completion> {
    let Some(line) = line.strip_prefix('/') else { return Vec::new() };
    let Some((name, argument)) = line.split_once(' ') else {
        let typed = line.to_lowercase();
        let mut found = Vec::new();
        for command in all().filter(|command| !command.slash.is_empty() && (command.when)(app)) {
            // With nothing typed, a command's other names would only be noise.
            let names = command.slash.iter().take(if typed.is_empty() { 1 } else { usize::MAX });
            let names = names.filter(|name| name.starts_with(&typed));
            found.extend(names.map(|name| Completion { text: format!("/{name}"), detail: command.title.to_owned() }));
        }
        found.sort_by(|a, b| a.text.cmp(&b.text));
        return found;
    };
    let Some(complete) = by_slash(name).and_then(|command| command.complete) else { return Vec::new() };
    let argument = argument.trim_start();
    let typed = argument.to_lowercase();
    let mut found = complete(app, argument);
    found.retain(|candidate| candidate.text.to_lowercase().contains(&typed));
    found.sort_by_key(|candidate| !candidate.text.to_lowercase().starts_with(&typed));
    found.into_iter().map(|found| Completion { text: format!("/{name} {}", found.text), ..found }).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_id_has_one_command_and_every_slash_name_too() {
        for id in CommandId::ALL {
            assert_eq!(all().filter(|command| command.id == *id).count(), 1, "{id:?}");
        }
        let mut seen = HashSet::new();
        for name in all().flat_map(|command| command.slash) {
            assert!(seen.insert(name), "{name} is defined twice");
        }
    }
}
