//! Draws the editor pane: tabs, the active file, the find bar and the review's banner.

use benchmate_project::HunkId;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::body::{Body, Columns};
use super::layout::{Layout, ScreenRow};
use super::tab::Load;
use super::{colours, find, tab_bar, welcome};
use crate::app::App;
use crate::app::area::Focus;
use crate::app::review;
use crate::editing::rows::Shape;
use crate::text;
use crate::widgets::{self, put_line, take_bottom};

/// The narrowest pane that shows old and new lines side by side.
const SPLIT_WIDTH: u16 = 40;

/// What the last frame showed, for the mouse and the review.
#[derive(Default)]
pub(super) struct Drawn {
    /// The tab that it was of.
    pub tab: Option<u64>,
    pub area: Rect,
    pub columns: Columns,
    pub cursor: Option<Position>,
    /// The document's version, and where in it the cursor's row starts.
    pub cursor_row: Option<(u64, usize)>,
    /// The tabs in the bar.
    pub tabs: Vec<(Rect, u64)>,
    /// The hunks of which some row was on screen, and whether all were.
    pub hunks: Vec<(HunkId, bool)>,
}

/// Draws the whole pane.
pub(crate) fn draw(app: &mut App, frame: &mut Frame, area: Rect) {
    // Bars come and go at the bottom, where they don't move the text.
    let mut body = area;
    let banner = take_bottom(&mut body, review::banner_height(app, area).min(area.height - 1));
    app.editor.drawn = Drawn::default();
    if app.editor.tab().is_none() {
        welcome::draw(app, frame.buffer_mut(), body);
    } else {
        let find_bar = take_bottom(&mut body, find::bar::height(app));
        tab_bar::draw(app, frame.buffer_mut(), widgets::row(body, 0));
        draw_tab(app, frame.buffer_mut(), widgets::below(body, 1));
        if let Some(cursor) = app.editor.drawn.cursor.filter(|_| app.has_keyboard(Focus::Editor)) {
            frame.set_cursor_position(cursor);
        }
        find::bar::draw(app, frame, find_bar);
    }
    review::draw_banner(app, frame.buffer_mut(), area, banner);
}

fn draw_tab(app: &mut App, buf: &mut Buffer, area: Rect) {
    let theme = app.theme.clone();
    let wrap = super::is_wrapping(app);
    let split = review::is_side_by_side(app) && area.width >= SPLIT_WIDTH;
    let Some(tab) = app.editor.tab_mut().filter(|_| !area.is_empty()) else { return };
    tab.follow();
    tab.split = split && !tab.hunks.is_empty() && tab.can_split();
    let columns = Columns::new(area, tab);
    let width = usize::from(columns.text(columns.new).width).saturating_sub(1).max(1);
    let shape = Shape { width, tab_width: tab.conventions.habits.indent.tab_width, wrap };
    tab.view.resize(shape, area.height.into());
    let (view, layout, cursor) = tab.viewing();
    let mut rows = view.settle(layout, cursor);
    let hunks = hunks_among(layout, &rows);
    let layout = Layout { text: &tab.text, hunks: &tab.hunks, shape, split: tab.split };
    tab.shading.update(layout, &rows, tab.colours.language);
    let id = tab.id;
    match &tab.load {
        Load::Refused(why) => {
            rows.retain(|row| matches!(row, ScreenRow::Header(_)));
            centred(
                buf,
                area,
                &text::wrap(&Line::styled(why.clone(), theme.dim), usize::from(area.width).saturating_sub(8).max(8)),
            );
        }
        Load::Later | Load::Running if tab.text.len_bytes() == 0 => rows.clear(),
        _ => {}
    }

    let mut shown = rows.iter().filter_map(ScreenRow::text);
    let first = shown.next();
    if let (Some(first), Some(last)) = (first, shown.next_back().or(first)) {
        colours::update(app, first.range.start..last.range.end);
    }
    let Some(tab) = app.editor.tab() else { return };
    let body = Body::new(app, tab, columns);
    let cursor = body.draw(buf, &rows);
    body.scrollbar(buf, area, first.map_or(0, |row| row.line), rows.len());
    let cursor_row = tab.view.cursor_row.and_then(|index| Some((tab.version, rows.get(index)?.text()?.range.start)));
    let tabs = std::mem::take(&mut app.editor.drawn.tabs);
    app.editor.drawn = Drawn { tab: Some(id), area, columns, cursor, cursor_row, tabs, hunks };
    for (index, row) in rows.iter().enumerate() {
        if let ScreenRow::Header(hunk) = *row {
            review::draw_header(app, buf, Rect { width: area.width - 1, ..widgets::row(area, index) }, hunk);
        }
    }
}

/// What the last key changed in the cursor's row, with the cursor's new cell. `None` unless it edited that row.
pub(crate) fn echo(app: &App) -> Option<(Buffer, Position)> {
    let drawn = &app.editor.drawn;
    let tab = app.editor.text_tab().filter(|tab| drawn.tab == Some(tab.id) && app.has_keyboard(Focus::Editor))?;
    let ((version, start), before) = drawn.cursor_row.zip(drawn.cursor)?;
    let row = tab.layout().row_at(tab.selection().head);
    if tab.version != version + 1 || row.range.start != start || app.notices.any_shown() {
        return None;
    }
    let side = Rect { y: before.y, height: 1, ..drawn.columns.new };
    let mut whole = Buffer::empty(side);
    widgets::fill(&mut whole, side, app.theme.base);
    let x = Body::new(app, tab, drawn.columns).draw_one(&mut whole, side, &row)?;
    let from = x.min(before.x);
    let content = whole.content.split_off((from - side.x).into());
    Some((Buffer { area: Rect { x: from, width: side.right() - from, ..side }, content }, Position::new(x, side.y)))
}

/// The hunks that `rows` show, and whether each is whole.
fn hunks_among(layout: Layout, rows: &[ScreenRow]) -> Vec<(HunkId, bool)> {
    let mut indexes: Vec<usize> = rows.iter().filter_map(|row| layout.owner(row)).collect();
    indexes.dedup();
    let whole = |index| rows.contains(&ScreenRow::Header(index)) && rows.contains(&layout.last_row(index));
    indexes.into_iter().map(|index| (layout.hunks[index].id, whole(index))).collect()
}

fn centred(buf: &mut Buffer, area: Rect, lines: &[Line]) {
    let top = usize::from(area.height).saturating_sub(lines.len()) / 2;
    for (index, line) in lines.iter().enumerate() {
        let row = widgets::row(area, top + index);
        let margin = row.width.saturating_sub(line.width() as u16) / 2;
        put_line(buf, Rect { x: row.x + margin, width: row.width - margin, ..row }, line);
    }
}
