//! Whether a change to a file brought new errors.

use std::fmt;
use std::path::Path;

use benchmate_ast::Language;
use benchmate_lsp::{Error, Role, Severity};
use ropey::Rope;
use tokio::time::timeout;

use super::problems::syntax_problems;
use super::{Intel, Problem};

/// More new errors than this are counted, not listed.
const MAX_LISTED: usize = 8;

/// What a change did to a file. Errors that were there before don't count.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// No new errors.
    Clean {
        /// The server that said so; `None` if only the syntax could be checked.
        server: Option<String>,
        /// What would make a server available, or why there is none.
        advice: Option<String>,
    },
    /// These errors are new.
    NewErrors(Vec<Problem>),
    /// Nobody could tell.
    NotChecked {
        /// The reason.
        why: String,
    },
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Verdict::Clean { server: Some(server), .. } => write!(out, "Check: clean ({server})."),
            Verdict::Clean { advice: Some(advice), .. } => write!(out, "Check: clean (syntax only: {advice})."),
            Verdict::Clean { .. } => write!(out, "Check: clean (syntax only)."),
            Verdict::NotChecked { why } => write!(out, "Check: not checked ({why})."),
            Verdict::NewErrors(errors) => {
                write!(out, "Check: {}:", benchmate_sys::text::count(errors.len(), "new error"))?;
                for error in errors.iter().take(MAX_LISTED) {
                    write!(out, "\nline {}:{}: {}", error.line, error.column, error.message)?;
                }
                if errors.len() > MAX_LISTED { write!(out, "\n…") } else { Ok(()) }
            }
        }
    }
}

impl Intel {
    /// Judges the change of `path` from `old` to `new`: by its syntax always, and by its server if that is quick.
    pub async fn verdict(&self, path: &Path, old: &Rope, new: &Rope) -> Verdict {
        let language = Language::from_path(path).filter(|language| *language != Language::Markdown);
        let (file, before, after) = (path.to_owned(), old.clone(), new.clone());
        let by_syntax = self.blocking(move |_| {
            let errors = syntax_problems(&file, &after)?;
            let earlier = if errors.is_empty() { Vec::new() } else { syntax_problems(&file, &before)? };
            Some(without_earlier(errors, &after, &earlier, &before))
        });
        let server_decides = language.is_some_and(Language::outgrows_its_grammar);
        match tokio::join!(by_syntax, self.new_errors_by_server(path, old, new)) {
            (_, Ok((_, errors))) if !errors.is_empty() => Verdict::NewErrors(errors),
            (Some(errors), by_server) if !(errors.is_empty() || server_decides && by_server.is_ok()) => {
                Verdict::NewErrors(errors)
            }
            (_, Ok((server, _))) => Verdict::Clean { server: Some(server), advice: None },
            (Some(_), Err(Error::NoServer)) => {
                let is_notebook = path.extension().is_some_and(|extension| extension == "ipynb");
                Verdict::Clean { server: None, advice: is_notebook.then(|| "of its JSON, not of its cells".to_owned()) }
            }
            (Some(_), Err(error)) if error.is_absence() => {
                Verdict::Clean { server: None, advice: Some(error.to_string()) }
            }
            (Some(_), Err(error)) => Verdict::NotChecked { why: format!("the syntax is fine, but {error}") },
            (None, Err(Error::NoServer)) if language.is_some() => Verdict::NotChecked { why: "too large".to_owned() },
            (None, Err(Error::NoServer)) => Verdict::NotChecked { why: "no checker for this kind of file".to_owned() },
            (None, Err(error)) => Verdict::NotChecked { why: error.to_string() },
        }
    }

    async fn new_errors_by_server(&self, path: &Path, old: &Rope, new: &Rope) -> Result<(String, Vec<Problem>), Error> {
        let servers = self.servers()?;
        let limit = servers
            .table()
            .for_file(path, Role::General)
            .map(|spec| spec.verdict_limit())
            .max()
            .ok_or(Error::NoServer)?;
        let started = tokio::time::Instant::now();
        let still_starting = |_| Error::TimedOut("the language server, which is starting,".to_owned(), limit);
        let client = timeout(limit, self.client(path, new)).await.map_err(still_starting)??;
        let errors_in = async |text: &Rope| -> Result<Vec<Problem>, Error> {
            let errors = client.check(path, text).await?.into_iter().filter(|it| it.severity == Severity::Error);
            Ok(errors.map(|error| Problem::reported(error, client.name())).collect())
        };
        let compare = async {
            let _view = client.view.write().await;
            self.catch_up(&client).await;
            let errors = errors_in(new).await?;
            if errors.is_empty() || old.len_bytes() == 0 {
                return Ok(errors);
            }
            match errors_in(old).await {
                Err(Error::Skipped(..)) => Ok(errors),
                earlier => Ok(without_earlier(errors, new, &earlier?, old)),
            }
        };
        let limit = client.spec().verdict_limit();
        let errors = tokio::time::timeout_at(started + limit, compare).await;
        // The server may have been left with the old text.
        self.recheck_tabs();
        let name = client.name().to_owned();
        match errors {
            Ok(errors) => match &client.spec().slow_check {
                Some(check) => Ok((format!("{name}, without {check}"), errors?)),
                None => Ok((name, errors?)),
            },
            Err(_) if client.is_indexing() => Err(Error::Indexing(name)),
            Err(_) => Err(Error::TimedOut(name, limit)),
        }
    }
}

/// Each earlier error excuses one that is like it, wherever its line has moved. The closest likeness goes first.
fn without_earlier(errors: Vec<Problem>, new: &Rope, earlier: &[Problem], old: &Rope) -> Vec<Problem> {
    let with_line = |text: &Rope, error: Problem| {
        let line: String = text.get_line(error.line - 1).into_iter().flat_map(|it| it.chars()).take(300).collect();
        (error, line.trim().to_owned())
    };
    let mut errors: Vec<_> = errors.into_iter().map(|error| with_line(new, error)).collect();
    let mut excuses: Vec<_> = earlier.iter().map(|error| with_line(old, error.clone())).collect();
    // A message changes when something that it names is renamed.
    for (needs_message, needs_line) in [(true, true), (false, true), (true, false)] {
        errors.retain(|(error, line)| {
            let is_alike = |(excuse, its_line): &(Problem, String)| match needs_message {
                true => excuse.message == error.message && (!needs_line || its_line == line),
                false => (excuse.column, excuse.end_column, its_line) == (error.column, error.end_column, line),
            };
            excuses.iter().position(is_alike).map(|index| excuses.remove(index)).is_none()
        });
    }
    errors.into_iter().map(|(error, _)| error).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is code, and after `#` the error that it has.
    fn new_errors(old: &str, new: &str) -> Vec<usize> {
        let split = |text: &str| {
            let rows: Vec<_> = text.split('|').map(|row| row.split_once('#').unwrap_or((row, ""))).collect();
            let error = |(index, (code, message)): (usize, &(&str, &str))| Problem {
                line: index + 1,
                column: 1,
                end_line: index + 1,
                end_column: code.len() + 1,
                severity: Severity::Error,
                message: message.to_string(),
                source: String::new(),
            };
            let errors: Vec<_> = rows.iter().enumerate().filter(|(_, row)| !row.1.is_empty()).map(error).collect();
            (Rope::from(rows.iter().map(|row| row.0).collect::<Vec<_>>().join("\n")), errors)
        };
        let ((old, earlier), (new, errors)) = (split(old), split(new));
        without_earlier(errors, &new, &earlier, &old).iter().map(|error| error.line).collect()
    }

    #[test]
    fn earlier_errors_are_left_out() {
        assert_eq!(new_errors("a#e", "b|a#e"), [0; 0], "moved");
        assert_eq!(new_errors("a#e", "a + 1#e"), [0; 0], "on an edited line");
        assert_eq!(new_errors("a#no Cart", "a#no Basket"), [0; 0], "reworded");
        assert_eq!(new_errors("a#e", "b#e|a#e"), [1], "one more of the same");
        assert_eq!(new_errors("a#e", "b#f"), [1], "one mended, another made");
    }
}
