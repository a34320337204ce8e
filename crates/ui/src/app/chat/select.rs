//! Selecting text in the transcript with the mouse. A selection never leaves the pane, and copies no decoration.

use std::ops::Range;
use std::rc::Rc;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::transcript::{RowAddress, Transcript};
use super::{State, browse, view};
use crate::app::App;
use crate::markdown::{Look, Row};
use crate::text::is_word;

/// A row and a cell in it.
type Point = (RowAddress, usize);

pub(super) struct Selection {
    anchor: Point,
    head: Point,
    /// False from the press until the pointer moves: that is a click.
    pub is_dragged: bool,
}

impl Selection {
    fn ends(&self) -> (Point, Point) {
        (self.anchor.min(self.head), self.anchor.max(self.head))
    }

    /// The selected bytes of a row's line. The cells at both ends are included.
    pub(super) fn bytes(&self, place: RowAddress, row: &Row) -> Option<Range<usize>> {
        let (first, last) = self.ends();
        let start = if place == first.0 { row.offset_at(first.1) } else { row.range.start };
        let end = if place == last.0 { row.offset_at(last.1.saturating_add(1)) } else { row.range.end };
        (self.is_dragged && (first.0..=last.0).contains(&place)).then_some(start..end)
    }

    /// The text as it was written: rows that were wrapped are joined again.
    pub(super) fn text(&self, transcript: &mut Transcript, look: &mut Look) -> String {
        let mut lines: Vec<(Row, Range<usize>)> = Vec::new();
        let mut next = transcript.at_or_after(self.ends().0.0, look);
        while let Some(place) = next
            && let Some(row) = transcript.row(place, look)
            && let Some(bytes) = self.bytes(place, &row)
        {
            match lines.last_mut() {
                Some((first, range)) if Rc::ptr_eq(&first.line, &row.line) => range.end = bytes.end,
                _ if row.button.is_some() && row.range.is_empty() => {}
                _ => lines.push((row, bytes)),
            }
            next = transcript.after(place, look);
        }
        lines.into_iter().map(|(row, range)| row.line.copy(range)).collect::<Vec<_>>().join("\n")
    }
}

pub(super) fn mouse(app: &mut App, mouse: MouseEvent) {
    let area = app.session.chat.view.area;
    let position = Position::new(mouse.column, mouse.row);
    let shown = &app.session.chat.view.shown;
    let index = usize::from(mouse.row.saturating_sub(area.y));
    let Some(&place) = shown.get(index).or(shown.last()) else { return };
    let column = if index < shown.len() { mouse.column.saturating_sub(area.x).into() } else { usize::MAX };
    let point = (place, column);
    match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => {
            // A second click on a link or a fold is one more click, not a selection.
            let is_repeated = app.clicks > 1 && browse::stop_at(&app.session.chat, position).is_none();
            let expanded = if is_repeated { expand(app, point) } else { None };
            let view = &mut app.session.chat.view;
            view.cursor = None;
            view.selection = expanded.or(Some(Selection { anchor: point, head: point, is_dragged: false }));
            view.hold();
        }
        MouseEventKind::Drag(MouseButton::Left) => {
            let Some(selection) = &mut app.session.chat.view.selection else { return };
            selection.is_dragged |= point != selection.anchor;
            selection.head = point;
            if mouse.row < area.y {
                view::scroll(app, -1);
            } else if mouse.row >= area.bottom() {
                view::scroll(app, 1);
            }
        }
        MouseEventKind::Up(MouseButton::Left)
            if app.session.chat.view.selection.as_ref().is_some_and(|selection| !selection.is_dragged) =>
        {
            app.session.chat.view.release();
            if let Some(stop) = browse::stop_at(&app.session.chat, position) {
                browse::act(app, stop);
            }
        }
        _ => {}
    }
}

/// The word under a double click, or the whole line under a triple click.
fn expand(app: &mut App, (place, column): Point) -> Option<Selection> {
    let State { view, transcript, .. } = &mut app.session.chat;
    let look = &mut view.look(&app.theme);
    let row = transcript.row(place, look)?;
    let (anchor, head) = if app.clicks == 2 {
        let (before, after) = row.text().split_at(row.offset_at(column) - row.range.start);
        let start = row.range.start + before.trim_end_matches(is_word).len();
        let end = row.range.end - after.trim_start_matches(is_word).len();
        let last = row.column_of(end).checked_sub(1).filter(|_| start < end)?;
        ((place, row.column_of(start)), (place, last))
    } else {
        let mut is_same_line = |row_number: &usize| {
            let other = transcript.row(RowAddress { row: *row_number, ..place }, look);
            other.is_some_and(|other| Rc::ptr_eq(&other.line, &row.line))
        };
        let first = (0..=place.row).rev().take_while(&mut is_same_line).last()?;
        let last = (place.row..).take_while(&mut is_same_line).last()?;
        ((RowAddress { row: first, ..place }, 0), (RowAddress { row: last, ..place }, usize::MAX))
    };
    Some(Selection { anchor, head, is_dragged: true })
}

pub(super) fn is_active(app: &App) -> bool {
    app.session.chat.view.selection.as_ref().is_some_and(|selection| selection.is_dragged)
}

pub(super) fn copy(app: &mut App, _: &str) {
    let State { view, transcript, input, .. } = &mut app.session.chat;
    let selected = view.selection.as_ref().map(|selection| selection.text(transcript, &mut view.look(&app.theme)));
    view.release();
    if let Some(text) = selected.or_else(|| input.take_selection(false)) {
        app.copy(text);
    }
}
