use super::*;

/// The WCAG contrast ratio, from 1 to 21.
fn contrast(ink: Style, ground: Style) -> f64 {
    let luminance = |color| {
        let Some(Color::Rgb(red, green, blue)) = color else { panic!("{color:?} is not a true colour") };
        let linear = [red, green, blue]
            .map(|value| f64::from(value) / 255.0)
            .map(|value| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) });
        0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05
    };
    let (a, b) = (luminance(ink.fg), luminance(ground.bg));
    a.max(b) / a.min(b)
}

fn all(depth: Depth) -> [Theme; 6] {
    BUILT_IN.map(|(name, _)| Theme::load(name, None, depth).unwrap())
}

#[test]
fn every_theme_is_readable() {
    let mut faults = Vec::new();
    for theme in all(Depth::True) {
        let mut check = |what: &str, ink, ground, least: f64| {
            let least = if theme.name == "high-contrast" { least * 1.5 } else { least };
            if contrast(ink, ground) < least {
                faults.push(format!("{}: {what} {:.1} < {least}", theme.name, contrast(ink, ground)));
            }
        };
        for surface in [theme.base, theme.panel, theme.bar, theme.popup, theme.raised, theme.tab_active] {
            check("text", theme.text, surface, 7.0);
            check("dim", theme.dim, surface, 4.5);
            check("accent", theme.accent, surface, 4.5);
            check("faint", theme.faint, surface, 2.5);
        }
        for kind in Highlight::ALL {
            check(kind.name(), theme.syntax(kind), theme.base, 4.5);
            for mark in [theme.selection, theme.added_line, theme.removed_line] {
                check(kind.name(), theme.syntax(kind), mark, 3.0);
            }
        }
        for block in [theme.button, theme.button_primary, theme.button_accept, theme.button_reject, theme.review] {
            check("button", block, block, 4.5);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn marks_stay_apart_in_256_colours() {
    for theme in all(Depth::Indexed) {
        let marks =
            [theme.base, theme.selection, theme.added_line, theme.added_word, theme.removed_line, theme.removed_word];
        let grounds: std::collections::HashSet<_> = marks.iter().map(|style| style.bg).collect();
        assert_eq!(grounds.len(), marks.len(), "{}", theme.name);
        assert!(grounds.iter().all(|color| matches!(color, Some(Color::Indexed(16..)))));
        assert_ne!(theme.selected.bg, theme.popup.bg, "{}", theme.name);
        assert_ne!(theme.selected.bg, theme.panel.bg, "{}", theme.name);
    }
}

#[test]
fn the_nearest_of_256_is_exact_where_it_can_be() {
    let nearest =
        [(255, 0, 0), (95, 135, 175), (18, 18, 18)].map(|(r, g, b)| Depth::Indexed.reduce(Color::Rgb(r, g, b)));
    assert_eq!(nearest, [196, 67, 233].map(Color::Indexed));
}

#[test]
fn a_users_theme_changes_only_what_it_names() {
    let own = "extends = 'paper'\n[colors]\naccent = '#010203'\n[styles]\nsyntax_keyword = 'accent on #ffffff bold'";
    let theme = Theme::load("mine", Some(own), Depth::True).unwrap();
    assert_eq!(
        theme.syntax(Highlight::Keyword),
        Style::new().fg(Color::Rgb(1, 2, 3)).bg(Color::Rgb(255, 255, 255)).bold()
    );
    assert_eq!(theme.base, Theme::load("paper", None, Depth::True).unwrap().base);
}

#[test]
fn a_colour_may_be_short_or_name_another() {
    let own = "[colours]\nbrand = '#F96'\naccent = 'brand'\n[styles]\nlink = 'accent, Bold'";
    assert_eq!(
        Theme::load("mine", Some(own), Depth::True).unwrap().link,
        Style::new().fg(Color::Rgb(255, 153, 102)).bold()
    );
}

#[test]
fn a_faulty_theme_names_its_fault() {
    for (own, fault) in [
        ("[colors]\nred = 'crimson'", "`crimson` is neither"),
        ("[colors]\nacent = '#123'", "nothing uses the colour acent"),
        ("[styles]\nkeywrd = 'red'", "no style named keywrd"),
        ("[styles]\nlink = 'on red/200'", "percentage"),
        ("extends = 'none'", "no theme named none"),
        ("version = 2", "newer benchmate"),
    ] {
        let error = format!("{:#}", Theme::load("mine", Some(own), Depth::True).err().unwrap());
        assert!(error.contains(fault), "{error}");
    }
}
