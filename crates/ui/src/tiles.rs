//! A layout tree: a rectangle, divided in two again and again.

use ratatui::layout::Rect;

/// How the two parts of a split lie.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    Beside,
    Above,
}

/// Leaves hold a `T`, and the line of one cell between two parts a `D`.
pub(crate) enum Tiles<T, D> {
    Leaf(T),
    /// `first` is the first part's width or height. Without it the parts share the room.
    Split {
        axis: Axis,
        first: Option<u16>,
        divider: D,
        parts: Box<[Self; 2]>,
    },
}

/// Where the leaves and the dividers are, each from the root on and from the top left.
#[derive(Clone)]
pub(crate) struct Tiling<T, D> {
    pub(crate) leaves: Vec<(T, Rect)>,
    pub(crate) dividers: Vec<(D, Rect)>,
}

impl<T: Default, D> Default for Tiles<T, D> {
    fn default() -> Self {
        Self::Leaf(T::default())
    }
}

impl<T: Copy, D: Copy> Tiles<T, D> {
    pub(crate) fn split(axis: Axis, first: Option<u16>, divider: D, parts: [Self; 2]) -> Self {
        Self::Split { axis, first, divider, parts: Box::new(parts) }
    }

    /// A leaf that gets no cell is left out.
    pub(crate) fn place(&self, area: Rect) -> Tiling<T, D> {
        let mut tiling = Tiling { leaves: Vec::new(), dividers: Vec::new() };
        self.place_into(area, &mut tiling);
        tiling
    }

    fn place_into(&self, area: Rect, tiling: &mut Tiling<T, D>) {
        match self {
            _ if area.is_empty() => {}
            Self::Leaf(leaf) => tiling.leaves.push((*leaf, area)),
            Self::Split { axis, first, divider, parts } => {
                let stretch = |from: u16, length: u16| match axis {
                    Axis::Beside => Rect { x: area.x + from, width: length, ..area },
                    Axis::Above => Rect { y: area.y + from, height: length, ..area },
                };
                let room = if matches!(axis, Axis::Beside) { area.width } else { area.height } - 1;
                let first = first.unwrap_or(room / 2).min(room);
                tiling.dividers.push((*divider, stretch(first, 1)));
                parts[0].place_into(stretch(0, first), tiling);
                parts[1].place_into(stretch(first + 1, room - first), tiling);
            }
        }
    }

    pub(crate) fn any(&self, is_wanted: &impl Fn(T) -> bool) -> bool {
        match self {
            Self::Leaf(leaf) => is_wanted(*leaf),
            Self::Split { parts, .. } => parts.iter().any(|part| part.any(is_wanted)),
        }
    }

    /// Replaces each leaf with a tree. Where that is `None`, its neighbour takes its room.
    pub(crate) fn replace(self, each: &impl Fn(T) -> Option<Self>) -> Option<Self> {
        match self {
            Self::Leaf(leaf) => each(leaf),
            Self::Split { axis, first, divider, parts } => match parts.map(|part| part.replace(each)) {
                [Some(one), Some(other)] => Some(Self::split(axis, first, divider, [one, other])),
                [one, other] => one.or(other),
            },
        }
    }
}
