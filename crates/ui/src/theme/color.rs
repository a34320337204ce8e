//! Colours, and what becomes of them on a terminal that has fewer.

use ratatui::style::Color;

/// The values that each channel takes in xterm's 6×6×6 cube.
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

/// How many colours the terminal shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// None: `NO_COLOR`.
    Mono,
    /// xterm's 256.
    Indexed,
    /// Any.
    True,
}

impl Depth {
    /// The nearest colour that the terminal has.
    pub(crate) fn reduce(self, color: Color) -> Color {
        match (self, color) {
            (Self::Mono, _) => Color::Reset,
            (Self::Indexed, Color::Rgb(red, green, blue)) => Color::Indexed(Rgb([red, green, blue]).nearest_index()),
            _ => color,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rgb(pub(super) [u8; 3]);

impl Rgb {
    /// Reads `#rrggbb` or `#rgb`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('#').filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let digits: String = match digits.len() {
            3 => digits.chars().flat_map(|digit| [digit; 2]).collect(),
            6 => digits.into(),
            _ => return None,
        };
        let [_, red, green, blue] = u32::from_str_radix(&digits, 16).ok()?.to_be_bytes();
        Some(Self([red, green, blue]))
    }

    pub(super) fn color(self, depth: Depth) -> Color {
        depth.reduce(Color::Rgb(self.0[0], self.0[1], self.0[2]))
    }

    /// `percent` of this colour over `ground`.
    pub(super) fn tint(self, ground: Self, percent: u8, depth: Depth) -> Color {
        let (low, high) = self.0.iter().fold((255, 0), |(low, high), &value| (value.min(low), value.max(high)));
        if depth == Depth::Indexed && high - low > 48 {
            // The nearest of the 256 to a faint tint is a grey, which would make added and removed lines alike.
            let step = if percent < 25 { 1 } else { 2 };
            let (strong, weak) = if ground.0[1] < 128 { (step, 0) } else { (5, 5 - step) };
            let level = |value: u8| if value - low > (high - low) / 8 * 5 { strong } else { weak };
            return Color::Indexed(cube_index(self.0.map(level)));
        }
        let share = u16::from(percent);
        let mix = |i: usize| ((u16::from(self.0[i]) * share + u16::from(ground.0[i]) * (100 - share)) / 100) as u8;
        Self([0, 1, 2].map(mix)).color(depth)
    }

    fn nearest_index(self) -> u8 {
        let level = |value: u8| (0..6u8).min_by_key(|&i| CUBE_LEVELS[usize::from(i)].abs_diff(value)).unwrap_or(0);
        let levels = self.0.map(level);
        let mean = self.0.iter().map(|&value| u16::from(value)).sum::<u16>() / 3;
        let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
        let distance = |other: [u8; 3]| (0..3).map(|i| u32::from(self.0[i].abs_diff(other[i])).pow(2)).sum::<u32>();
        if distance(levels.map(|i| CUBE_LEVELS[usize::from(i)])) <= distance([8 + 10 * grey; 3]) {
            cube_index(levels)
        } else {
            232 + grey
        }
    }
}

fn cube_index([red, green, blue]: [u8; 3]) -> u8 {
    16 + 36 * red + 6 * green + blue
}
