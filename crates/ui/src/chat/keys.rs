//! The chat's entries in the command table. Of two that share a key, the first that applies runs.

use benchmate_agent::Mode;

use super::{browse, card, checklist, complete, jobs, pane, reports, select, send, session, view};
use crate::app::App;
use crate::area::Focus;
use crate::command::Command;
use crate::review;

/// A command whose keys work while the chat has the keyboard.
const fn key(id: &'static str, title: &'static str, keys: &'static [&'static str], run: fn(&mut App, &str)) -> Command {
    Command::new(id, title, run).keys(keys).on(Focus::Chat)
}

pub(super) const COMMANDS: &[Command] = &[
    key("chat.browse_open", "Open, fold or copy", &["enter"], browse::activate)
        .when(browse::is_active)
        .hint("open")
        .unlisted(),
    key("chat.browse_up", "Previous link or fold", &["up", "ctrl+o"], |app, _| browse::step(app, -1))
        .when(browse::is_active)
        .hint("previous")
        .unlisted(),
    key("chat.browse_down", "Next link or fold", &["down"], |app, _| browse::step(app, 1))
        .when(browse::is_active)
        .hint("next")
        .unlisted(),
    key("chat.dismiss", "Close the list or selection", &["esc"], dismiss).when(can_dismiss).hint("close").unlisted(),
    key("chat.complete", "Complete", &["tab"], complete::accept).when(complete::is_open).hint("complete").unlisted(),
    key("chat.suggest", "Show completions", &["tab"], complete::accept).unlisted(),
    key("chat.choose", "Take the completion", &["enter"], complete::accept).when(complete::has_choice).unlisted(),
    key("chat.choice_up", "Previous completion", &["up"], |app, _| complete::step(app, -1))
        .when(complete::is_open)
        .unlisted(),
    key("chat.choice_down", "Next completion", &["down"], |app, _| complete::step(app, 1))
        .when(complete::is_open)
        .unlisted(),
    key("chat.copy", "Copy the selection", &["ctrl+c"], select::copy).when(has_selection).hint("copy"),
    key("chat.clear_input", "Clear the input", &["ctrl+c"], clear_input).when(|app| has_input(app) && !app.busy()),
    key("chat.send", "Send", &["enter"], send::send_input).when(has_input).hint("send").unlisted(),
    key("chat.newline", "New line", &["ctrl+j", "shift+enter", "alt+enter"], |app, _| pane::paste(app, "\n"))
        .when(has_input)
        .hint("new line")
        .unlisted(),
    key("chat.cut", "Cut from the input", &["ctrl+x"], cut).unlisted(),
    key("chat.paste", "Paste the last copy", &["ctrl+v"], |app, _| pane::paste(app, &app.clipboard.clone())).unlisted(),
    key("chat.mode", "Next permission mode", &["shift+tab"], next_mode).hint("mode"),
    key("chat.browse", "Go through links, folds and code blocks", &["ctrl+o"], browse::start)
        .when(|app| !app.chat.view.shown.is_empty() && !browse::is_active(app))
        .hint("links"),
    key("chat.copy_code", "Copy the code block", &["f4", "alt+c"], browse::copy_code),
    key("chat.page_up", "Scroll up", &["pageup"], |app, _| view::page(app, -1)).unlisted(),
    key("chat.page_down", "Scroll down", &["pagedown"], |app, _| view::page(app, 1)).unlisted(),
    key("chat.top", "Go to the start", &["ctrl+home"], |app, _| app.chat.view.show_start()),
    key("chat.bottom", "Go to the end", &["ctrl+end"], |app, _| app.chat.view.follow()),
    Command::new("chat.read_question", "Read the whole of what the agent asks", card::read_all)
        .keys(&["v"])
        .on(Focus::Review)
        .when(|app| review::card(app).is_some()),
    Command::new("chat.checklist", "Fold or unfold the checklist", checklist::toggle)
        .when(|app| checklist::height(app) > 0),
    Command::new("chat.clear", "Start a new conversation", session::clear).slash(&["clear", "new"], ""),
    Command::new("chat.resume", "Resume a conversation", session::resume).slash(&["resume"], "[search]"),
    Command::new("chat.compact", "Summarise the conversation", session::compact).slash(&["compact"], "[focus]"),
    Command::new("chat.export", "Export as Markdown", session::export).slash(&["export"], "[file]"),
    Command::new("chat.copy_answer", "Copy the last answer", browse::copy_answer).slash(&["copy"], ""),
    Command::new("chat.plan", "Plan without changing anything", |app, task| session::relay(app, "plan", task))
        .slash(&["plan"], "[task]"),
    Command::new("chat.build", "Carry out the plan", |app, note| session::relay(app, "build", note))
        .slash(&["build"], "[note]"),
    Command::new("chat.init", "Draft an AGENTS.md", |app, note| session::relay(app, "init", note)).slash(&["init"], ""),
    Command::new("chat.add", "Add files to the conversation", session::add).slash(&["add"], "<files>"),
    Command::new("chat.add_dir", "Let the agent work in another folder", session::add_dir)
        .slash(&["add-dir"], "<folder>"),
    Command::new("chat.status", "Show the model, mode and session", reports::status).slash(&["status"], ""),
    Command::new("chat.stats", "Show tokens, cost and timings", reports::stats).slash(&["stats"], ""),
    Command::new("chat.memory", "Edit memory and persona", reports::memory).slash(&["memory"], ""),
    Command::new("chat.skills", "List the skills", reports::skills).slash(&["skills"], ""),
    Command::new("chat.mcp", "List the MCP servers", reports::mcp).slash(&["mcp"], ""),
    Command::new("chat.rules", "List or change permission rules", reports::rules)
        .slash(&["rules", "permissions"], "[allow|deny|remove RULE]"),
    Command::new("chat.jobs", "List, read or stop background jobs", jobs::run).slash(&["jobs"], "[N | stop N]"),
];

fn has_input(app: &App) -> bool {
    !app.chat.input.is_empty()
}

fn has_selection(app: &App) -> bool {
    select::is_active(app) || app.chat.input.has_selection()
}

fn can_dismiss(app: &App) -> bool {
    browse::is_active(app) || select::is_active(app) || complete::is_open(app)
}

fn dismiss(app: &mut App, _: &str) {
    app.chat.view.release();
    app.chat.completer.close();
}

fn clear_input(app: &mut App, _: &str) {
    app.chat.input.clear();
    app.chat.history.leave();
    app.chat.completer.close();
}

fn cut(app: &mut App, _: &str) {
    if let Some(text) = app.chat.input.take_selection(true) {
        app.copy(text);
    }
}

/// Never reaches `yolo`, which has its own key and question.
fn next_mode(app: &mut App, _: &str) {
    let next = match app.status.mode {
        Mode::Ask => Mode::Auto,
        Mode::Auto => Mode::Plan,
        Mode::Plan | Mode::Strict | Mode::Yolo => Mode::Ask,
    };
    // A second press may come before the agent confirms the first.
    app.status.mode = next;
    app.agent.send(benchmate_agent::Command::SetMode(next));
}
