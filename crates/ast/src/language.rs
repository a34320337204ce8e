//! The languages that have a grammar, and how to recognise them.

use std::path::Path;

use ast_grep_language::{Language as _, LanguageExt, SupportLang};

/// A language that has a grammar.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Language {
    /// Python.
    Python,
    /// TypeScript without JSX.
    TypeScript,
    /// TypeScript with JSX.
    Tsx,
    /// JavaScript, with or without JSX.
    JavaScript,
    /// Rust.
    Rust,
    /// Go.
    Go,
    /// C.
    C,
    /// C++.
    Cpp,
    /// Java.
    Java,
    /// Bash and other Bourne shells.
    Bash,
    /// JSON, with or without comments.
    Json,
    /// YAML.
    Yaml,
    /// TOML.
    Toml,
    /// Markdown.
    Markdown,
}

impl Language {
    /// Every language; `ALL[language as usize] == language`.
    pub const ALL: [Language; 14] = [
        Self::Python,
        Self::TypeScript,
        Self::Tsx,
        Self::JavaScript,
        Self::Rust,
        Self::Go,
        Self::C,
        Self::Cpp,
        Self::Java,
        Self::Bash,
        Self::Json,
        Self::Yaml,
        Self::Toml,
        Self::Markdown,
    ];

    /// The language of a file, by its name alone.
    pub fn from_path(path: &Path) -> Option<Language> {
        match path.file_name()?.to_str()? {
            "Cargo.lock" | "uv.lock" | "poetry.lock" | "Pipfile" => Some(Self::Toml),
            ".bashrc" | ".bash_profile" | ".profile" | ".zshrc" | "PKGBUILD" => Some(Self::Bash),
            _ => Self::searched_in(path).or_else(|| Self::from_name(path.extension()?.to_str()?)),
        }
    }

    /// The language that ast-grep reads this file as, so that a search covers the same files.
    pub(crate) fn searched_in(path: &Path) -> Option<Language> {
        let engine = SupportLang::from_path(path)?;
        Self::ALL.into_iter().find(|language| language.engine() == Some(engine))
    }

    /// The language of a code fence or a `--lang` value, in any letter case.
    pub fn from_name(name: &str) -> Option<Language> {
        Some(match name.trim().to_ascii_lowercase().as_str() {
            "python" | "python3" | "py" | "pyi" | "pyw" => Self::Python,
            "typescript" | "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "javascript" | "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "rust" | "rs" => Self::Rust,
            "go" | "golang" => Self::Go,
            "c" | "h" => Self::C,
            "cpp" | "c++" | "cc" | "cxx" | "hpp" | "hxx" => Self::Cpp,
            "java" => Self::Java,
            "bash" | "sh" | "shell" | "zsh" => Self::Bash,
            "json" | "jsonc" | "jsonl" | "ipynb" => Self::Json,
            "yaml" | "yml" => Self::Yaml,
            "toml" => Self::Toml,
            "markdown" | "md" => Self::Markdown,
            _ => return None,
        })
    }

    /// The name to type, such as `python`.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// The name to show, such as `Python`.
    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Python => ("python", "Python"),
            Self::TypeScript => ("typescript", "TypeScript"),
            Self::Tsx => ("tsx", "TSX"),
            Self::JavaScript => ("javascript", "JavaScript"),
            Self::Rust => ("rust", "Rust"),
            Self::Go => ("go", "Go"),
            Self::C => ("c", "C"),
            Self::Cpp => ("cpp", "C++"),
            Self::Java => ("java", "Java"),
            Self::Bash => ("bash", "Bash"),
            Self::Json => ("json", "JSON"),
            Self::Yaml => ("yaml", "YAML"),
            Self::Toml => ("toml", "TOML"),
            Self::Markdown => ("markdown", "Markdown"),
        }
    }

    /// What starts a comment that runs to the end of the line.
    pub fn line_comment(self) -> Option<&'static str> {
        match self {
            Self::Python | Self::Bash | Self::Yaml | Self::Toml => Some("#"),
            Self::Markdown => None,
            _ => Some("//"),
        }
    }

    /// Whether the language holds functions and types, rather than data or prose.
    pub fn is_code(self) -> bool {
        !matches!(self, Self::Json | Self::Yaml | Self::Toml | Self::Markdown)
    }

    /// Whether macros or aliases make much that is valid unreadable to its grammar.
    pub fn has_macros(self) -> bool {
        matches!(self, Self::C | Self::Cpp | Self::Bash)
    }

    /// Whether its grammar faults enough valid code that a compiler's word on the syntax counts for more.
    pub fn outgrows_its_grammar(self) -> bool {
        matches!(self, Self::C | Self::Cpp | Self::TypeScript | Self::Tsx | Self::Rust)
    }

    /// ast-grep's name for the language, if structural search covers it.
    pub(crate) fn engine(self) -> Option<SupportLang> {
        Some(match self {
            Self::Python => SupportLang::Python,
            Self::TypeScript => SupportLang::TypeScript,
            Self::Tsx => SupportLang::Tsx,
            Self::JavaScript => SupportLang::JavaScript,
            Self::Rust => SupportLang::Rust,
            Self::Go => SupportLang::Go,
            Self::C => SupportLang::C,
            Self::Cpp => SupportLang::Cpp,
            Self::Java => SupportLang::Java,
            Self::Bash => SupportLang::Bash,
            Self::Json => SupportLang::Json,
            Self::Yaml => SupportLang::Yaml,
            Self::Toml | Self::Markdown => return None,
        })
    }

    pub(crate) fn grammar(self) -> tree_sitter::Language {
        match self.engine() {
            Some(engine) => engine.get_ts_language(),
            None if self == Self::Toml => tree_sitter_toml_ng::LANGUAGE.into(),
            None => tree_sitter_md::LANGUAGE.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_and_fences_name_their_language() {
        for (index, language) in Language::ALL.into_iter().enumerate() {
            assert_eq!(language as usize, index);
            assert_eq!(Language::from_name(language.title()), Some(language));
        }
        let of = |path: &str| Language::from_path(Path::new(path));
        assert_eq!(of("src/A.PY"), Some(Language::Python));
        assert_eq!(of("a.d.ts"), Some(Language::TypeScript));
        assert_eq!(of("Cargo.lock"), Some(Language::Toml));
        assert_eq!(of("README.md"), Some(Language::Markdown));
        assert_eq!(of("page.html"), None);
        assert_eq!(of("Makefile"), None);
    }
}
