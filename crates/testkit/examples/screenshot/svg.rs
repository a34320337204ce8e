//! A terminal screen as a picture.

use benchmate_testkit::{Color, Screen};

/// A cell's size in pixels, for DejaVu Sans Mono at 15.
const WIDTH: u32 = 9;
const HEIGHT: u32 = 20;
const BASELINE: u32 = 15;
const MARGIN: u32 = 8;

/// Lines and blocks are drawn as shapes, as terminals do, so that they join whatever the font.
fn shape(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "─" => "M0 10.5h9",
        "│" => "M4.5 0v20",
        "╭" => "M9 10.5q-4.5 0-4.5 4.5v5",
        "╮" => "M0 10.5q4.5 0 4.5 4.5v5",
        "╰" => "M9 10.5q-4.5 0-4.5-4.5v-6",
        "╯" => "M0 10.5q4.5 0 4.5-4.5v-6",
        "┌" => "M9 10.5h-4.5v9.5",
        "┐" => "M0 10.5h4.5v9.5",
        "└" => "M9 10.5h-4.5v-10.5",
        "┘" => "M0 10.5h4.5v-10.5",
        "├" => "M4.5 0v20M4.5 10.5h4.5",
        "┤" => "M4.5 0v20M0 10.5h4.5",
        "┬" => "M0 10.5h9M4.5 10.5v9.5",
        "┴" => "M0 10.5h9M4.5 0v10.5",
        "┼" => "M0 10.5h9M4.5 0v20",
        "▏" => "M.5 0v20",
        "▕" => "M8.5 0v20",
        "▎" => "M.5 0v20M1.5 0v20",
        "┃" => "M3.5 0v20M4.5 0v20M5.5 0v20",
        "▌" => "M.5 0v20M1.5 0v20M2.5 0v20M3.5 0v20",
        "▐" => "M5.5 0v20M6.5 0v20M7.5 0v20M8.5 0v20",
        _ => return None,
    })
}

fn css(color: Color, default: &str) -> String {
    match color {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Default | Color::Idx(_) => default.to_owned(),
    }
}

/// Draws a screen that uses true colour.
pub fn render(screen: &Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let corner = |(column, row): (u16, u16)| (MARGIN + u32::from(column) * WIDTH, MARGIN + u32::from(row) * HEIGHT);
    let (mut grounds, mut glyphs) = (String::new(), String::new());
    for at in (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row))) {
        let Some(cell) = screen.cell(at.1, at.0).filter(|cell| !cell.is_wide_continuation()) else { continue };
        let (style, (x, y)) = (screen.style(at), corner(at));
        let (ink, ground) = (css(style.fg, "#ddd"), css(style.bg, "#111"));
        let (ink, ground) = if style.inverse { (ground, ink) } else { (ink, ground) };
        let width = if cell.is_wide() { 2 * WIDTH } else { WIDTH };
        grounds += &format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{HEIGHT}" fill="{ground}"/>"#);
        if let Some(path) = shape(cell.contents()) {
            glyphs += &format!(r#"<path transform="translate({x} {y})" d="{path}" stroke="{ink}" fill="none"/>"#);
        } else if !cell.contents().trim().is_empty() {
            let text = cell.contents().replace('&', "&amp;").replace('<', "&lt;");
            let looks = [
                (style.bold, r#" font-weight="bold""#),
                (style.italic, r#" font-style="italic""#),
                (style.dim, r#" opacity=".6""#),
            ];
            let looks: String = looks.iter().filter(|(on, _)| *on).map(|(_, attribute)| *attribute).collect();
            glyphs += &format!(r#"<text x="{x}" y="{}" fill="{ink}"{looks}>{text}</text>"#, y + BASELINE);
        }
        if style.underline {
            glyphs += &format!(r#"<path d="M{x} {}.5h{width}" stroke="{ink}"/>"#, y + BASELINE + 2);
        }
    }
    if !screen.hide_cursor() {
        let (x, y) = corner(screen.cursor());
        glyphs += &format!(r##"<rect x="{x}" y="{y}" width="2" height="{HEIGHT}" fill="#8a93a6"/>"##);
    }
    let (right, bottom) = corner((columns, rows));
    let (width, height, frame) = (right + MARGIN, bottom + MARGIN, css(screen.style((0, 0)).bg, "#111"));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="DejaVu Sans Mono" font-size="15">
<rect width="{width}" height="{height}" rx="10" fill="{frame}"/>
<g shape-rendering="crispEdges">{grounds}</g>
{glyphs}
</svg>
"#
    )
}
