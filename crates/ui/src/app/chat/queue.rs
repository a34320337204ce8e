//! Messages that wait for the agent's next step. Each can be taken back to be edited, or dropped.

use benchmate_agent::Command;
use ratatui::layout::Rect;

use crate::app::App;
use crate::app::area::Focus;
use crate::app::canvas::Canvas;
use crate::{text, widgets};

const MOST_ROWS: usize = 4;

pub(super) fn height(chat: &super::State) -> u16 {
    (chat.queue.len() + usize::from(chat.sent.is_some())).min(MOST_ROWS) as u16
}

/// Moves the last waiting message into the input. False if there is none.
pub(super) fn edit_last(app: &mut App) -> bool {
    app.session.chat.queue.last().map(|queued| queued.id).map(|id| edit(app, id)).is_some()
}

fn edit(app: &mut App, id: u64) {
    if let Some(text) = remove(app, id) {
        app.session.chat.input.prepend(&text);
        app.set_focus(Focus::Chat);
    }
}

fn remove(app: &mut App, id: u64) -> Option<String> {
    let index = app.session.chat.queue.iter().position(|queued| queued.id == id)?;
    app.session.send(Command::Unqueue(id));
    Some(app.session.chat.queue.remove(index).text)
}

pub(super) fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let theme = &app.theme;
    let sent = app.session.chat.sent.iter().map(|text| (None, text));
    let waiting = sent.chain(app.session.chat.queue.iter().map(|queued| (Some(queued.id), &queued.text)));
    let opening = |text: &str| text::head(text, 1024).split_whitespace().collect::<Vec<_>>().join(" ");
    let waiting: Vec<_> = waiting.map(|(id, text)| (id, opening(text))).collect();
    let hidden = waiting.len().saturating_sub(area.height.into());
    for (index, (id, message)) in waiting.into_iter().skip(hidden).enumerate() {
        let row = widgets::row(area, index);
        let label = match id {
            None => "sending ".to_owned(),
            Some(_) if index == 0 && hidden > 0 => format!("queued (+{hidden}) "),
            Some(_) => "queued ".to_owned(),
        };
        let x = widgets::put(canvas, row, row.x, &label, theme.info);
        let room = row.right().saturating_sub(x + 2);
        widgets::put(canvas, row, x, &text::truncate(&message, room.into()), theme.dim);
        if let Some(id) = id {
            let cross = Rect { x: widgets::put_right(canvas, row, "×", theme.dim), ..row }.intersection(row);
            canvas.on_click(row, move |app| edit(app, id));
            canvas.on_click(cross, move |app| drop(remove(app, id)));
        }
    }
}
