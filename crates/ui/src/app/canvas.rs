//! Pieces of drawing that reach the workbench.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::app::App;
use crate::widgets::put;

/// Draws a button that names its key, and returns the column after it.
#[expect(clippy::too_many_arguments, reason = "each is a plain part of a button")]
pub(crate) fn button(
    app: &mut App,
    buf: &mut Buffer,
    row: Rect,
    x: u16,
    key: &str,
    label: &str,
    style: Style,
    action: impl Fn(&mut App) + 'static,
) -> u16 {
    let mut end = put(buf, row, x, " ", style);
    if !key.is_empty() {
        end = put(buf, row, end, key, style.bold().underlined());
        end = put(buf, row, end, " ", style);
    }
    end = put(buf, row, end, &format!("{label} "), style);
    app.on_click(Rect::new(x, row.y, end.saturating_sub(x), row.height.min(1)), action);
    end
}

/// The spinner's present look. Calling it asks for one more frame, so it turns only while it is drawn.
pub(crate) fn spinner(app: &mut App) -> &'static str {
    const LOOKS: [&str; 8] = ["⠋", "⠙", "⠸", "⢰", "⣠", "⣄", "⡆", "⠇"];
    const STEP: Duration = Duration::from_millis(120);
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    if !app.has_timer("spinner") {
        app.after("spinner", STEP, |_| {});
    }
    LOOKS[(START.elapsed().as_millis() / STEP.as_millis()) as usize % LOOKS.len()]
}
