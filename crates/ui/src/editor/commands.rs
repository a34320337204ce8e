//! The editor's entries in the command table. The first key of each is one that plain xterm and tmux send.

use ropey::Rope;

use super::actions::{self, edit, erase, go, pages, rows};
use super::core::text::Text;
use super::core::{lines, motion, typing};
use super::tabs::{self, when_loaded, with_text};
use super::{find, jumps, saving};
use crate::app::App;
use crate::area::Focus;
use crate::command::Command;

type Keys = &'static [&'static str];

fn has_tab(app: &App) -> bool {
    app.editor.tab().is_some()
}

fn is_dirty(app: &App) -> bool {
    app.editor.tab().is_some_and(|tab| tab.dirty)
}

fn active_id(app: &App) -> Option<u64> {
    app.editor.tab().map(|tab| tab.id)
}

/// A command on the active tab, whose keys work in any pane.
const fn anywhere(id: &'static str, title: &'static str, keys: Keys, run: fn(&mut App, &str)) -> Command {
    Command::new(id, title, run).keys(keys).when(has_tab)
}

/// A command whose keys work in the editor.
const fn here(id: &'static str, title: &'static str, keys: Keys, run: fn(&mut App, &str)) -> Command {
    anywhere(id, title, keys, run).on(Focus::Editor)
}

/// A key that nobody would look for in the palette.
const fn basic(id: &'static str, title: &'static str, keys: Keys, run: fn(&mut App, &str)) -> Command {
    here(id, title, keys, run).unlisted()
}

fn save(app: &mut App, _: &str) {
    when_loaded(app, |app| active_id(app).into_iter().for_each(|id| saving::save(app, id, |_| {})));
}

fn close(app: &mut App, _: &str) {
    let Some(tab) = app.editor.tab() else { return };
    let id = tab.id;
    // Keys that wait for the file come first, but a slow file alone mustn't hold its tab open.
    if tab.waiting.is_empty() { tabs::close(app, id) } else { when_loaded(app, move |app| tabs::close(app, id)) }
}

fn toggle_wrap(app: &mut App, _: &str) {
    let wrap = !super::is_wrapping(app);
    app.editor.wrap = Some(wrap);
    with_text(app, |tab| tab.reselect(|_, selection| selection));
    app.notify(if wrap { "Long lines wrap." } else { "Long lines scroll sideways." });
}

fn toggle_follow(app: &mut App, _: &str) {
    let follow = !super::events::is_following(app);
    app.editor.follow = Some(follow);
    app.notify(if follow { "The editor follows the agent." } else { "The editor stays where you leave it." });
}

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    anywhere("editor.save", "Save", &["ctrl+s"], save).hint_when("save", is_dirty),
    anywhere("editor.save_as", "Save a copy as…", &[], |app, _| saving::ask_for_copy(app)),
    anywhere("editor.save_all", "Save all", &["alt+s", "ctrl+shift+s"], |app, _| saving::save_all(app)),
    anywhere("editor.revert", "Revert to the saved file", &[], |app, _| saving::revert(app)).when(is_dirty),
    here("editor.external", "Open in $EDITOR", &["alt+e"], |app, _| when_loaded(app, saving::open_elsewhere)),
    anywhere("editor.find", "Find", &["ctrl+f"], |app, _| find::open(app, false)).hint_when("find", |app| app.focus == Focus::Editor),
    here("editor.replace", "Find and replace", &["ctrl+h"], |app, _| find::open(app, true)),
    here("editor.find_next", "Next match", &["f3"], |app, _| find::next(app, false)),
    here("editor.find_previous", "Previous match", &["shift+f3"], |app, _| find::next(app, true)),
    basic("editor.close_find", "Close the find bar", &["esc"], |app, _| find::close(app)).when(find::is_open),
    anywhere("editor.go_to_line", "Go to line", &["ctrl+g"], |app, _| actions::go_to_line(app)).hint_when("go to line", |app| app.focus == Focus::Editor),
    here("editor.to_bracket", "Go to the matching bracket", &["alt+\\"], |app, _| actions::to_bracket(app)),
    here("editor.to_chat", "Send the selection to the chat", &["ctrl+l"], |app, _| actions::send_to_chat(app)).hint_when("to chat", actions::has_selection),
    here("editor.back", "Go back", &["alt+left"], |app, _| jumps::travel(app, false)).when(|app| !app.editor.back.is_empty()),
    here("editor.forward", "Go forward", &["alt+right"], |app, _| jumps::travel(app, true)).when(|app| !app.editor.forward.is_empty()),

    here("editor.close", "Close the tab", &["ctrl+w"], close),
    here("editor.close_others", "Close the other tabs", &[], |app, _| tabs::close_saved(app, active_id(app))),
    here("editor.close_all", "Close all saved tabs", &[], |app, _| tabs::close_saved(app, None)),
    anywhere("editor.reopen", "Reopen the closed tab", &["alt+t", "ctrl+shift+t"], |app, _| tabs::reopen(app)).when(|app| !app.editor.closed.is_empty()),
    anywhere("editor.next_tab", "Next tab", &["ctrl+pagedown", "alt+."], |app, _| tabs::cycle(app, true)),
    anywhere("editor.previous_tab", "Previous tab", &["ctrl+pageup", "alt+,"], |app, _| tabs::cycle(app, false)),
    here("editor.tabs", "List the open tabs", &["ctrl+e"], |app, _| tabs::list(app)),
    here("editor.wrap", "Toggle soft wrap", &["alt+w"], toggle_wrap),
    Command::new("editor.follow", "Toggle following the agent", toggle_follow),

    here("editor.undo", "Undo", &["ctrl+z"], |app, _| actions::undo(app, false)).hint_when("undo", is_dirty),
    here("editor.redo", "Redo", &["ctrl+y", "ctrl+shift+z"], |app, _| actions::undo(app, true)),
    here("editor.copy", "Copy", &["ctrl+c"], |app, _| actions::copy(app, false)).when(actions::has_selection).hint("copy"),
    here("editor.copy_line", "Copy the line", &["alt+c"], |app, _| actions::copy(app, false)),
    here("editor.cut", "Cut", &["ctrl+x"], |app, _| actions::copy(app, true)),
    here("editor.paste", "Paste", &["ctrl+v"], |app, _| actions::paste(app, &app.clipboard.clone())),
    here("editor.select_all", "Select all", &["ctrl+a"], |app, _| actions::select_all(app)),
    here("editor.add_next_match", "Select the word, then add its next match", &["ctrl+d"], |app, _| actions::add_next_match(app)),
    here("editor.add_cursor_above", "Add a cursor above", &["ctrl+alt+up"], |app, _| actions::add_cursor(app, -1)),
    here("editor.add_cursor_below", "Add a cursor below", &["ctrl+alt+down"], |app, _| actions::add_cursor(app, 1)),
    basic("editor.collapse", "Drop the selection", &["esc"], |app, _| with_text(app, actions::collapse)).when(actions::can_collapse),

    here("editor.comment", "Toggle comment", &["ctrl+/", "alt+/"], |app, _| actions::toggle_comment(app)),
    here("editor.indent", "Indent", &["ctrl+]"], |app, _| edit(app, lines::indent)),
    here("editor.outdent", "Outdent", &["shift+tab"], |app, _| edit(app, lines::outdent)),
    here("editor.move_line_up", "Move the line up", &["alt+up"], |app, _| edit(app, |text, at, _| lines::move_by_one(text, at, false))),
    here("editor.move_line_down", "Move the line down", &["alt+down"], |app, _| edit(app, |text, at, _| lines::move_by_one(text, at, true))),
    here("editor.copy_line_up", "Duplicate the line upwards", &["alt+shift+up"], |app, _| edit(app, |text, at, habits| lines::duplicate(text, at, false, habits))),
    here("editor.copy_line_down", "Duplicate the line", &["alt+shift+down"], |app, _| edit(app, |text, at, habits| lines::duplicate(text, at, true, habits))),
    here("editor.delete_line", "Delete the line", &["alt+k", "ctrl+shift+k"], |app, _| edit(app, |text, at, _| lines::delete(text, at))),
    here("editor.join_lines", "Join lines", &["alt+j"], |app, _| edit(app, |text, at, _| lines::join(text, at))),

    basic("editor.new_line", "New line", &["enter", "shift+enter", "ctrl+j"], |app, _| edit(app, typing::new_line)),
    basic("editor.tab", "Indent, or fill to the next level", &["tab"], |app, _| edit(app, typing::tab)),
    basic("editor.backspace", "Delete to the left", &["backspace", "shift+backspace"], |app, _| erase(app, typing::backspace)),
    basic("editor.delete", "Delete to the right", &["delete"], |app, _| erase(app, |text, at, _| typing::delete(text, at, Rope::next_grapheme))),
    basic("editor.delete_word_left", "Delete the word to the left", &["alt+backspace", "ctrl+backspace"], |app, _| edit(app, |text, at, _| typing::delete(text, at, motion::word_left))),
    basic("editor.delete_word_right", "Delete the word to the right", &["ctrl+delete", "alt+d"], |app, _| edit(app, |text, at, _| typing::delete(text, at, motion::word_right))),

    basic("editor.left", "Left", &["left"], |app, _| actions::step(app, false)),
    basic("editor.right", "Right", &["right"], |app, _| actions::step(app, true)),
    basic("editor.up", "Up", &["up"], |app, _| rows(app, -1, false)),
    basic("editor.down", "Down", &["down"], |app, _| rows(app, 1, false)),
    basic("editor.word_left", "Word left", &["ctrl+left", "alt+b"], |app, _| go(app, false, motion::word_left)),
    basic("editor.word_right", "Word right", &["ctrl+right", "alt+f"], |app, _| go(app, false, motion::word_right)),
    basic("editor.home", "Start of the line", &["home"], |app, _| go(app, false, motion::home)),
    basic("editor.end", "End of the line", &["end"], |app, _| go(app, false, motion::end)),
    basic("editor.page_up", "Page up", &["pageup"], |app, _| pages(app, -1, false)),
    basic("editor.page_down", "Page down", &["pagedown"], |app, _| pages(app, 1, false)),
    basic("editor.top", "Start of the file", &["ctrl+home"], |app, _| go(app, false, |_, _| 0)),
    basic("editor.bottom", "End of the file", &["ctrl+end"], |app, _| go(app, false, |text, _| text.len_bytes())),
    basic("editor.scroll_up", "Scroll up", &["ctrl+up"], |app, _| actions::scroll(app, -1)),
    basic("editor.scroll_down", "Scroll down", &["ctrl+down"], |app, _| actions::scroll(app, 1)),

    basic("editor.select_left", "Select left", &["shift+left"], |app, _| go(app, true, Rope::previous_grapheme)),
    basic("editor.select_right", "Select right", &["shift+right"], |app, _| go(app, true, Rope::next_grapheme)),
    basic("editor.select_up", "Select up", &["shift+up"], |app, _| rows(app, -1, true)),
    basic("editor.select_down", "Select down", &["shift+down"], |app, _| rows(app, 1, true)),
    basic("editor.select_word_left", "Select a word left", &["ctrl+shift+left"], |app, _| go(app, true, motion::word_left)),
    basic("editor.select_word_right", "Select a word right", &["ctrl+shift+right"], |app, _| go(app, true, motion::word_right)),
    basic("editor.select_home", "Select to the start of the line", &["shift+home"], |app, _| go(app, true, motion::home)),
    basic("editor.select_end", "Select to the end of the line", &["shift+end"], |app, _| go(app, true, motion::end)),
    basic("editor.select_page_up", "Select a page up", &["shift+pageup"], |app, _| pages(app, -1, true)),
    basic("editor.select_page_down", "Select a page down", &["shift+pagedown"], |app, _| pages(app, 1, true)),
    basic("editor.select_top", "Select to the start of the file", &["ctrl+shift+home"], |app, _| go(app, true, |_, _| 0)),
    basic("editor.select_bottom", "Select to the end of the file", &["ctrl+shift+end"], |app, _| go(app, true, |text, _| text.len_bytes())),
];
