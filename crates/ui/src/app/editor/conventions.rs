//! How a file is to be edited: from `.editorconfig`, else from its text, else from its language.

use std::path::Path;

use benchmate_ast::Language;
use ec4rs::Properties;
use ec4rs::property::{EndOfLine, FinalNewline, IndentSize, IndentStyle, TabWidth, TrimTrailingWs};
use ropey::Rope;

use crate::editing::indent::Indent;
use crate::editing::typing::Habits;

/// Indentation and tab widths outside this range are taken for mistakes.
const WIDTHS: std::ops::RangeInclusive<usize> = 1..=32;

/// Comment marks by extension or file name, for languages that have no grammar here or no line comment.
const COMMENTS: &[((&str, &str), &[&str])] = &[
    (("#", ""), &["rb", "pl", "r", "nix", "tf", "ex", "exs", "jl", "ps1", "cmake", "conf", "cfg", "env", "mk"]),
    (("#", ""), &["makefile", "dockerfile", "justfile", ".gitignore", ".env", ".editorconfig"]),
    (("//", ""), &["json", "jsonc", "cs", "kt", "swift", "scala", "php", "dart", "zig", "proto", "scss", "cu"]),
    (("--", ""), &["sql", "lua", "hs", "elm"]),
    ((";", ""), &["ini", "el", "lisp", "clj", "scm"]),
    (("%", ""), &["tex", "erl"]),
    (("/*", "*/"), &["css"]),
    (("<!--", "-->"), &["md", "html", "xml", "svg", "vue", "svelte"]),
];

#[derive(Clone, Copy, Default)]
pub(super) struct Conventions {
    pub habits: Habits,
    /// Saving takes the blanks off the ends of lines.
    pub trim_on_save: bool,
    /// Saving ends the last line.
    pub final_break_on_save: bool,
}

impl Conventions {
    /// `config` is what the `.editorconfig` files above `path` say.
    pub(super) fn of(path: &Path, text: &Rope, mut config: Properties) -> Self {
        let language = Language::from_path(path);
        let kind = path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy().to_lowercase();
        let mut indent = Indent::guess(text).unwrap_or_else(|| usual_indent(language, &kind));
        config.use_fallbacks();
        if let Ok(style) = config.get::<IndentStyle>() {
            indent.tabs = style == IndentStyle::Tabs;
        }
        if let Ok(TabWidth::Value(width)) = config.get()
            && WIDTHS.contains(&width)
        {
            indent.tab_width = width;
        }
        if let Ok(IndentSize::Value(size)) = config.get()
            && WIDTHS.contains(&size)
        {
            indent.size = size;
        }
        let line_break = match config.get() {
            Ok(EndOfLine::CrLf) => "\r\n",
            Ok(EndOfLine::Cr) => "\r",
            Ok(EndOfLine::Lf) | Err(_) => "\n",
        };
        let listed = COMMENTS.iter().find(|(_, kinds)| kinds.contains(&kind.as_str())).map(|(marks, _)| *marks);
        let comment = language.and_then(Language::line_comment).map(|mark| (mark, "")).or(listed);
        let colon_opens = matches!(language, Some(Language::Python | Language::Yaml));
        Self {
            habits: Habits { indent, line_break, colon_opens, comment },
            trim_on_save: matches!(config.get(), Ok(TrimTrailingWs::Value(true))),
            final_break_on_save: matches!(config.get(), Ok(FinalNewline::Value(true))),
        }
    }
}

fn usual_indent(language: Option<Language>, kind: &str) -> Indent {
    use Language::{Go, JavaScript, Json, Tsx, TypeScript, Yaml};
    let size = if matches!(language, Some(JavaScript | TypeScript | Tsx | Json | Yaml)) { 2 } else { 4 };
    Indent { tabs: language == Some(Go) || matches!(kind, "makefile" | "mk"), size, ..Indent::default() }
}
