//! The agents: their edits, commands and jobs.

use std::path::{Path, PathBuf};

use super::{Outcome, rename, text_of, with_line};
use crate::simulation::laws::{Message, words};
use crate::simulation::world::{World, files_under, is_large, words_in};
use crate::{AgentId, Change, Program, Reach, Seen};

impl World {
    /// Each instance has a session, and now and then goes on with the other's.
    pub(super) fn agent(&self, dice: usize) -> AgentId {
        AgentId::new(["first", "second"][(self.at + usize::from(dice % 11 == 10)) % 2])
    }

    fn agents_word(&mut self, agent: Option<AgentId>) -> String {
        let word = self.model.word('a');
        self.model.undecided.insert(word.clone());
        self.model.authors.extend(agent.map(|agent| (word.clone(), agent)));
        word
    }

    pub(super) fn message(&mut self, _: usize, dice: usize) -> Outcome {
        let (checkpoint, is_plain) = (self.project().checkpoint(), !self.has_command());
        self.model.messages.push(Message {
            checkpoint,
            agent: self.agent(dice),
            words_before: self.model.written,
            is_plain,
        });
        Ok(())
    }

    fn prepare(&mut self, file: usize, line: usize) -> Option<Change> {
        let (path, project, seen) = (self.text_file(file, line)?, self.project(), Seen::by(self.agent(line)));
        let old = project.read_text(&path).inspect(|text| seen.note(&path, text)).unwrap_or_default();
        let word = (!line.is_multiple_of(6)).then(|| self.agents_word(Some(seen.agent())));
        if line.is_multiple_of(3) {
            self.model.tangle();
        }
        let prepared = project.prepare_replace(
            &path,
            &old,
            &with_line(&old.to_string(), line, word.as_deref(), line.is_multiple_of(3)),
            &seen,
        );
        self.told(prepared).filter(|change| !change.is_empty())
    }

    pub(super) fn edit(&mut self, file: usize, line: usize) -> Outcome {
        let Some(change) = self.prepare(file, line) else { return Ok(()) };
        let applied = self.project().apply(&change);
        if self.told(applied).is_some() {
            let removed = &words(&change.old.to_string()) - &words(&change.new.to_string());
            self.model
                .removed
                .extend((&removed & &self.model.owed).into_iter().map(|word| (word, change.path.clone())));
        }
        Ok(())
    }

    pub(super) fn propose(&mut self, file: usize, line: usize) -> Outcome {
        let project = self.project();
        self.model.tangle();
        if let Some(proposal) = self.instance().proposal.take() {
            if line.is_multiple_of(2) {
                self.told(project.release_proposal(proposal));
            }
            project.withdraw(proposal);
        } else if let Some(change) = self.prepare(file, line) {
            self.instance().proposal = self.told(project.propose(&change, drop));
        }
        Ok(())
    }

    /// Whether git ignores a file, by the model's own reckoning.
    pub(super) fn is_ignored(&self, path: &Path) -> bool {
        let name = path.strip_prefix(&self.root).unwrap();
        let matches = |pattern: &str| match pattern.strip_prefix('*') {
            Some(ending) => name.to_str().unwrap().ends_with(ending),
            None => name.iter().any(|part| part == pattern.trim_end_matches('/')),
        };
        text_of(&self.root.join(".gitignore")).lines().any(matches)
            && self.repository().is_none_or(|git| git.index().unwrap().get_path(name, 0).is_none())
    }

    /// Runs what an agent's program does, and notes what it has removed of the user's.
    pub(super) fn as_agent(&mut self, work: impl FnOnce(&mut Self)) {
        let before: Vec<_> = files_under(&self.root).into_iter().map(|path| (words_in(&path), path)).collect();
        work(self);
        let gone = &self.model.owed - &self.on_disk();
        for (words, path) in before {
            self.model.removed.extend((&words & &gone).into_iter().map(|word| (word, path.clone())));
        }
    }

    /// A command changes, replaces or removes a file. The user refuses if the gate asks, which it can't for a script.
    fn change_file(&mut self, file: usize, line: usize, agent: Option<AgentId>) {
        let path = self.any_file(file, line);
        let (removes, in_place) = (line % 8 == 1 && path.exists(), line.is_multiple_of(2));
        let is_script = agent.is_some() && line > 30 && (removes || !is_large(&path));
        if !is_script && self.project().irreplaceable(std::slice::from_ref(&path)).is_some() {
            return;
        }
        if removes || line.is_multiple_of(3) || path.extension().is_some_and(|it| it == "bin") {
            self.model.tangle();
        }
        let word = self.agents_word(agent);
        if self.is_ignored(&path) {
            self.model.ignored.insert(word.clone());
            self.model.tangle();
        }
        let text = with_line(&text_of(&path), line, Some(&word), line.is_multiple_of(3));
        self.as_agent(|world| match removes {
            true => std::fs::remove_file(&path).unwrap(),
            false if in_place => world.put(&path, &text),
            false => {
                let new = PathBuf::from(path.to_str().unwrap().replace("/project/", "/elsewhere/"));
                world.put(&new, &text);
                rename(&new, &path).unwrap();
            }
        });
    }

    /// Runs a command from start to end, unless its changes couldn't be recorded.
    pub(super) fn run(&mut self, command: &str, dice: usize, work: impl FnOnce(&mut Self, Option<AgentId>)) -> Outcome {
        let agent = self.agent(dice);
        let begun = self.project().begin_capture(agent, command);
        if let Some(capture) = self.told(begun) {
            if self.has_command() {
                self.model.tangle();
            }
            work(self, Some(agent).filter(|_| !self.has_command()));
            self.show(capture.finish());
        }
        self.check_failure_was_told()
    }

    pub(super) fn command(&mut self, file: usize, line: usize) -> Outcome {
        self.run("make", line, |world, agent| world.change_file(file, line, agent))
    }

    /// An outside agent writes first. Then it reports a command, an edit of that file, an edit of another, or nothing.
    pub(super) fn outside_turn(&mut self, file: usize, dice: usize) -> Outcome {
        let (agent, project) = (self.agent(dice), self.project());
        if let Some(turn) = self.told(project.begin_turn(agent)) {
            let edit = |path| Some((Program { files: vec![path], ..Program::default() }, Reach::Named));
            let (report, is_true) = match (file + dice / 8) % 4 {
                0 => (Some(("make".into(), Reach::Anywhere)), true),
                1 => (edit(self.any_file(file, dice)), true),
                2 => (edit(self.root.join("another.txt")), false),
                _ => (None, false),
            };
            let is_certain = is_true && !self.has_command();
            if !is_certain {
                self.model.tangle();
            }
            self.change_file(file, dice, is_certain.then_some(agent));
            if let Some((program, reach)) = report {
                self.show(project.begin_reported(agent, &program, reach).finish());
            }
            self.show(turn.finish());
        }
        self.check_failure_was_told()
    }

    pub(super) fn command_move(&mut self, file: usize, dice: usize) -> Outcome {
        let Some((from, to)) = self.a_move(file, dice) else { return Ok(()) };
        self.model.tangle();
        self.run("mv", dice, |world, agent| {
            rename(&from, &to).unwrap();
            world.model.moved_to.push(to);
            if dice > 40 {
                world.change_file(file, dice, agent);
            }
        })
    }

    pub(super) fn begin_command(&mut self, _: usize, dice: usize) -> Outcome {
        if self.instance().command.is_none() {
            let agent = self.agent(dice);
            let begun = self.project().begin_capture(agent, "make watch");
            self.instance().command = self.told(begun).inspect(crate::Capture::age);
            self.model.tangle();
        }
        Ok(())
    }

    /// A command or a job that goes on writes something.
    pub(super) fn write_meanwhile(&mut self, file: usize, line: usize) -> Outcome {
        if self.instances[self.at].as_ref().is_some_and(|it| it.command.is_some() || it.job.is_some()) {
            self.change_file(file, line, None);
            self.model.tangle();
            self.project().store.show_life();
        }
        Ok(())
    }

    pub(super) fn leave_job(&mut self, file: usize, dice: usize) -> Outcome {
        self.begin_command(file, dice)?;
        let Some(running) = self.instance().command.take() else { return Ok(()) };
        self.show(running.continue_as_job());
        self.instance().job = Some(running);
        Ok(())
    }

    pub(super) fn end_command(&mut self, _: usize, _: usize) -> Outcome {
        let Some(instance) = &mut self.instances[self.at] else { return Ok(()) };
        if let Some(running) = instance.command.take().or_else(|| instance.job.take()) {
            self.show(running.finish());
        }
        self.check_failure_was_told()
    }
}
