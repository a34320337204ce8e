//! Which views are on screen, and which of them has the keyboard.

use super::{State, tabs};
use crate::app::App;
use crate::app::area::Focus;
use crate::tiles::Tiles;

/// Names a view for as long as its buffer is open.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ViewId {
    pub buffer: u64,
    /// Its place among the buffer's views.
    pub index: usize,
}

/// What a tile of the editor shows. Exactly one is `Active`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Tile {
    /// The current view of the active buffer, whichever that is.
    #[default]
    Active,
    View(ViewId),
}

impl State {
    pub(super) fn active_view(&self) -> Option<ViewId> {
        self.buffer().map(|buffer| ViewId { buffer: buffer.id, index: buffer.view_index() })
    }

    fn replace_tiles(&mut self, each: impl Fn(Tile) -> Option<Tiles<Tile, ()>>) {
        self.tiles = std::mem::take(&mut self.tiles).replace(&each).unwrap_or_default();
    }

    /// Drops the tiles of closed buffers, and sees that the active tile has a view that no other shows.
    pub(super) fn settle_tiles(&mut self) {
        let open: Vec<u64> = self.buffers.iter().map(|buffer| buffer.id).collect();
        self.replace_tiles(|tile| match tile {
            Tile::View(view) if !open.contains(&view.buffer) => None,
            tile => Some(Tiles::Leaf(tile)),
        });
        let Some(buffer) = self.buffers.get_mut(self.active) else { return };
        let is_free = |&index: &usize| !self.tiles.any(&|tile| tile == Tile::View(ViewId { buffer: buffer.id, index }));
        let free = std::iter::once(buffer.view_index()).chain(0..buffer.views.len()).find(is_free);
        let index = free.unwrap_or_else(|| buffer.add_view());
        buffer.enter_view(index);
    }
}

/// Gives the keyboard to a view that is on screen.
pub(super) fn focus(app: &mut App, view: ViewId) {
    let editor = &mut app.editor;
    let Some((left, index)) = editor.active_view().zip(editor.index_of(view.buffer)) else { return };
    if left == view {
        return;
    }
    editor.replace_tiles(|tile| {
        Some(Tiles::Leaf(match tile {
            Tile::Active => Tile::View(left),
            Tile::View(other) if other == view => Tile::Active,
            other => other,
        }))
    });
    editor.buffers[index].enter_view(view.index);
    tabs::activate(app, index);
    app.set_focus(Focus::Editor);
}

/// Leaves the active view where it is, and goes on in another of the same buffer below it.
#[cfg(debug_assertions)]
pub(super) fn split(app: &mut App) {
    let Some(view) = app.editor.active_view() else { return };
    app.editor.replace_tiles(|tile| {
        Some(match tile {
            Tile::Active => {
                Tiles::split(crate::tiles::Axis::Above, None, (), [Tile::View(view), tile].map(Tiles::Leaf))
            }
            other => Tiles::Leaf(other),
        })
    });
    app.editor.settle_tiles();
}
