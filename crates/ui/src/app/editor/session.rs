//! The tabs of a project, kept from one run to the next.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::layout::Anchor;
use super::tab::Tab;
use super::tabs;
use super::view::Reveal;
use crate::app::App;
use crate::editing::change::Selection;
use crate::editing::text::Text;

/// Where the cursor and the view were. Lines and columns count from 0.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Place {
    line: usize,
    column: usize,
    top: usize,
}

impl Place {
    fn of(tab: &Tab) -> Self {
        let (line, column) = tab.text.line_and_column(tab.selection().head);
        Self { line, column, top: tab.text.byte_to_line(tab.text.clamp_offset(tab.view.top.offset)) }
    }

    /// Puts the cursor and the view of a freshly loaded tab back.
    pub(super) fn restore(self, tab: &mut Tab) {
        tab.select(Selection::at(tab.text.offset_at(self.line, self.column)));
        if self.top > 0 {
            tab.view.top = Anchor { offset: tab.text.offset_at(self.top, 0), part: None };
            tab.view.reveal = Some(Reveal::Jump);
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredTab {
    path: PathBuf,
    #[serde(flatten)]
    place: Place,
    active: bool,
}

pub(super) fn save(app: &App) -> Option<serde_json::Value> {
    let editor = &app.editor;
    let tabs = editor.tabs.iter().enumerate().filter(|(_, tab)| tab.path.to_str().is_some());
    let stored = tabs.map(|(index, tab)| StoredTab {
        path: tab.path.clone(),
        place: tab.place.unwrap_or_else(|| Place::of(tab)),
        active: index == editor.active,
    });
    serde_json::to_value(stored.collect::<Vec<_>>()).ok()
}

/// Brings the tabs back, before any that are open already. Only the active one is read from disk.
pub(super) fn restore(app: &mut App, stored: serde_json::Value) {
    let stored: Vec<StoredTab> = serde_json::from_value(stored).unwrap_or_default();
    let mut active = app.editor.tab().map(|tab| tab.id);
    let mut open = std::mem::take(&mut app.editor.tabs);
    for StoredTab { path, place, active: was_active } in stored {
        let mut tab = match open.iter().position(|tab| tab.path == path) {
            Some(index) => open.remove(index),
            None => {
                let mut tab = app.editor.new_tab(path);
                (tab.left_over, tab.hunks) = (true, app.project.hunks(&tab.path));
                tab
            }
        };
        tab.place = tab.document().is_none().then_some(place);
        active = active.or(was_active.then_some(tab.id));
        app.editor.tabs.push(tab);
    }
    app.editor.tabs.append(&mut open);
    tabs::activate(app, active.and_then(|id| app.editor.index_of(id)).unwrap_or(0));
}
