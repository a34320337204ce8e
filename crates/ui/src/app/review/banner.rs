//! The banner below the text. Outside the review it says what waits; inside, where the user is and what the keys do.

use std::path::Path;

use benchmate_project::{Hunk, PendingFile};
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::approvals::{attended, describe, key_to_card, offers_to_keep_working, question};
use super::{current_hunk, header, is_active, navigate};
use crate::app::App;
use crate::app::area::Focus;
use crate::app::canvas::Canvas;
use crate::app::editor;
use crate::app::editor::diff::DiffView;
use crate::app::editor::hunks::{self, Sight};
use crate::command_id::CommandId;
use crate::text::{self, plural};
use crate::widgets::{self, fill, put, put_line};

/// A command's id, and what its key does here.
type Key = (CommandId, &'static str);

const HUNK_KEYS: &[Key] = &[
    (CommandId::ReviewAccept, "accept"),
    (CommandId::ReviewReject, "reject"),
    (CommandId::ReviewAcceptFile, "accept file"),
    (CommandId::ReviewRejectFile, "reject file"),
    (CommandId::ReviewEdit, "edit"),
    (CommandId::ReviewComment, "comment"),
    (CommandId::ReviewUndo, "undo"),
    (CommandId::ReviewSides, "sides"),
    (CommandId::ReviewCheck, "check"),
    (CommandId::ReviewLeave, "leave"),
    (CommandId::ReviewKeepWorking, "keep working, review at the end"),
];
const QUESTION_KEYS: &[Key] = &[
    (CommandId::ReviewAccept, "yes"),
    (CommandId::ReviewReject, "no"),
    (CommandId::ReviewComment, "comment"),
    (CommandId::ReviewRule, "rule"),
    (CommandId::ReviewAlways, "always"),
    (CommandId::ReviewLeave, "leave"),
];
const IDLE_KEYS: &[Key] = &[(CommandId::ReviewUndo, "undo"), (CommandId::ReviewLeave, "leave")];

/// What the banner holds below its title.
#[derive(Default)]
struct Content {
    details: Vec<Line<'static>>,
    peek_rows: usize,
    key_rows: Vec<Vec<Key>>,
}

/// The file with hunks that the agent waits for.
fn proposed(review: &super::State) -> Option<&PendingFile> {
    review.files.iter().find(|file| file.proposed)
}

/// The waiting proposal's diff, while none of its hunks is on screen.
fn peek(app: &App) -> Option<&DiffView> {
    let (path, view) = app.review.peek.as_ref()?;
    let is_visible = |hunk: &Hunk| hunk.proposed && hunks::sight(&app.editor, hunk.id) != Sight::Hidden;
    let in_sight = hunks::shown(&app.editor).is_some_and(|shown| shown.hunks.iter().any(is_visible));
    (proposed(&app.review)?.path == *path && !in_sight && !is_active(app)).then_some(view)
}

fn content(app: &App, pane: Rect) -> Option<Content> {
    let (theme, width) = (&app.theme, usize::from(pane.width).saturating_sub(2).max(1));
    let most_rows = usize::from(pane.height / 2);
    let mut content = Content::default();
    // With the chat on screen, its card shows the question.
    let is_on_hunks = current_hunk(app).is_some();
    if let Some(approval) = question(&app.session).filter(|_| app.pane_rect(Focus::Chat).is_none() && !is_on_hunks) {
        let asked = text::sanitize_block(&describe(app, &approval.subject).1).into_owned();
        let rule = approval.rule.iter().map(|rule| format!("Rule: {rule}"));
        let remarks =
            std::iter::once(approval.reason.clone()).chain(rule).map(|remark| Line::styled(remark, theme.dim));
        let lines = asked.lines().map(|line| Line::styled(line.to_owned(), theme.text)).chain(remarks);
        content.details = lines.flat_map(|line| text::wrap(&line, width)).collect();
    } else if let Some((index, shown)) = current_hunk(app).zip(hunks::shown(&app.editor)) {
        // The header has little room, so what is worth a warning is repeated here in full.
        let notes = header::notes(app, &shown, &shown.hunks[index]).into_iter();
        let warnings = notes.filter(|(_, style)| [theme.warning, theme.error].contains(style));
        let line: Line = warnings.map(|(note, style)| Span::styled(format!("{note}  "), style)).collect();
        content.details = if line.spans.is_empty() { Vec::new() } else { text::wrap(&line, width) };
    }
    if content.details.len() > most_rows.max(1) {
        let hidden = content.details.split_off(most_rows.saturating_sub(1)).len();
        content
            .details
            .push(Line::styled(format!("… and {} that don't fit here", plural(hidden, "row")), theme.warning));
    }
    if !is_active(app) {
        content.peek_rows = peek(app).map_or(0, |view| view.rows().min(most_rows * 2 / 3));
        let here = hunks::shown(&app.editor).is_some_and(|shown| !shown.hunks.is_empty());
        return (here || question(&app.session).is_some() || proposed(&app.review).is_some()).then_some(content);
    }
    if let Some(approval) = question(&app.session).filter(|_| attended(app).is_none()) {
        let waits = format!("? {} It waits: {} goes to it", describe(app, &approval.subject).0, key_to_card(app));
        content.details.extend(text::wrap(&Line::styled(waits, theme.warning), width));
    }
    let (keys, has_rule) = match attended(app) {
        Some(approval) => (QUESTION_KEYS, approval.rule.is_some()),
        None => (if app.review.files.is_empty() { IDLE_KEYS } else { HUNK_KEYS }, false),
    };
    let mut used = usize::MAX;
    let applies = |id| match id {
        CommandId::ReviewRule => has_rule,
        CommandId::ReviewKeepWorking => offers_to_keep_working(app),
        _ => true,
    };
    for &(id, label) in keys.iter().filter(|(id, _)| applies(*id)) {
        let cells = text::width(&app.key_label(id)) + label.len() + 3;
        if used.saturating_add(cells) > width + 2 {
            content.key_rows.push(Vec::new());
            used = 0;
        }
        content.key_rows.last_mut().into_iter().for_each(|row| row.push((id, label)));
        used += cells;
    }
    Some(content)
}

/// The rows that the banner takes at the bottom of `pane`.
pub(crate) fn height(app: &App, pane: Rect) -> u16 {
    content(app, pane)
        .map_or(0, |content| (1 + content.details.len() + content.peek_rows + content.key_rows.len()) as u16)
}

/// ", 2 off screen", if some of the active tab's hunks aren't wholly in view.
fn off_screen(editor: &editor::State) -> String {
    match hunks::out_of_sight(editor) {
        (0, 0) => String::new(),
        (0, part) => format!(", {part} partly off screen"),
        (hidden, part) => format!(", {} off screen", hidden + part),
    }
}

fn title(app: &App) -> String {
    let (files, shown) = (&app.review.files, hunks::shown(&app.editor));
    if let Some(approval) = if is_active(app) { attended(app) } else { question(&app.session) } {
        return describe(app, &approval.subject).0.to_owned();
    }
    if let Some((index, shown)) = current_hunk(app).zip(shown.as_ref()) {
        let place = files.iter().position(|file| file.path == shown.path).filter(|_| files.len() > 1);
        let file = place.map(|place| format!(" · file {} of {}", place + 1, files.len())).unwrap_or_default();
        return format!("hunk {} of {}{}{file}", index + 1, shown.hunks.len(), off_screen(&app.editor));
    }
    match proposed(&app.review) {
        _ if is_active(app) && files.is_empty() && question(&app.session).is_some() => "a question waits".to_owned(),
        _ if is_active(app) && files.is_empty() => "waiting for the agent".to_owned(),
        _ if is_active(app) => format!("{} to review", plural(files.len(), "file")),
        Some(file) if editor::current_path(&app.editor) != Some(&file.path) => {
            format!("{} proposed for {}", plural(file.hunks, "hunk"), app.relative(&file.path))
        }
        waiting => {
            let state = if waiting.is_some() { "proposed" } else { "pending" };
            format!("{} {state}{}", plural(shown.map_or(0, |shown| shown.hunks.len()), "hunk"), off_screen(&app.editor))
        }
    }
}

/// Draws the banner into `area`, the bottom of `pane`, after the text above it.
pub(crate) fn draw(app: &App, canvas: &mut Canvas, pane: Rect, area: Rect) {
    let Some(content) = content(app, pane).filter(|_| !area.is_empty()) else { return };
    let (theme, top, title) = (&app.theme, widgets::row(area, 0), title(app));
    fill(canvas, area, theme.raised);
    if is_active(app) {
        fill(canvas, top, theme.review);
        let x = put(canvas, top, top.x, " REVIEW  ", theme.review.add_modifier(Modifier::BOLD));
        put(canvas, top, x, &title, theme.review);
    } else {
        let verb = if top.width >= 50 { "review " } else { "" };
        let invitation = format!(" {} {verb}", key_to_card(app));
        let left = Rect { width: top.width.saturating_sub(text::width(&invitation) as u16), ..top };
        put(
            canvas,
            left,
            left.x,
            &text::truncate(&format!(" ± {title}"), left.width.into()),
            theme.raised.patch(theme.pending),
        );
        put(canvas, top, left.right(), &invitation, theme.button_primary);
        let file = editor::current_path(&app.editor).filter(|_| proposed(&app.review).is_none()).map(Path::to_owned);
        match question(&app.session) {
            Some(_) => canvas.on_click(area, navigate::go_to_card),
            None => canvas.on_click(area, move |app| navigate::enter(app, file.as_deref())),
        }
    }
    for (index, line) in content.details.iter().enumerate() {
        let row = widgets::row(area, 1 + index);
        put_line(canvas, widgets::padded(row), line);
    }
    let rest = widgets::below(area, 1 + content.details.len() as u16);
    if let Some(view) = peek(app) {
        let first = view.hunk_rows().first().map_or(0, |rows| rows.start.saturating_sub(1));
        view.draw(theme, first.min(view.rows().saturating_sub(rest.height.into())), rest, canvas);
    }
    for (index, keys) in content.key_rows.iter().enumerate() {
        let row = widgets::row(rest, index);
        let mut x = row.x;
        for &(id, label) in keys {
            let start = x;
            x = put(canvas, row, x + 1, &app.key_label(id), theme.raised.patch(theme.key));
            x = put(canvas, row, x, &format!(" {label} "), theme.raised.patch(theme.dim));
            canvas.on_click(Rect { x: start, width: x.saturating_sub(start), ..row }, move |app| app.run(id));
        }
    }
}
