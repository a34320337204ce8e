//! Decisions, their undoing, and rewinds.

use super::Outcome;
use crate::simulation::laws::{Words, base_words, words, words_of};
use crate::simulation::world::World;
use crate::{Conversation, Decision, Project, Rewind, Target};

const REJECT: Decision = Decision::Reject { comment: None };

/// The words that hunks add, and those that they remove.
fn in_hunks(project: &Project) -> (Words, Words) {
    let (mut shown, mut base, mut settled) = (Words::new(), Words::new(), Words::new());
    for texts in project.all_loaded().into_iter().map(|file| file.lock().texts.clone()) {
        shown.extend(words_of(&texts.shown.text, texts.shape.as_ref(), &project.store));
        base.extend(base_words(&texts, &project.store));
        settled.extend(words_of(&texts.primary, texts.shape.as_ref(), &project.store));
    }
    (&shown - &base, &(&base | &settled) - &shown)
}

impl World {
    /// The user decides what they see, so the review is opened first.
    fn reviewing(&mut self) -> Project {
        let project = self.project();
        project.load_queue();
        self.note_contested();
        project
    }

    fn a_hunk(project: &Project, file: usize, index: usize) -> Option<(Target, bool)> {
        let queue = project.queue();
        let file = queue.get(file % queue.len().max(1))?;
        let id = file.ids[index % file.ids.len()];
        Some((Target::hunks(&file.path, [id]), file.uncertain.contains(&id)))
    }

    fn decide(&mut self, project: &Project, target: &Target, decision: &Decision) {
        let (added, removed) = in_hunks(project);
        let decided = project.decide(target, decision);
        let copies = self.told(decided).and_then(|decided| decided.copies);
        self.model.named_copies.extend(copies);
        let (still_added, still_removed) = in_hunks(project);
        let (added, removed) = (&added - &still_added, &removed - &still_removed);
        self.model.undecided = &self.model.undecided - &added;
        self.model.removed.retain(|word, _| !removed.contains(word));
        self.model.moved_to.clear();
        if *decision == Decision::Accept {
            self.model.owed = &self.model.owed - &removed;
        } else {
            // Rejecting a proposal that the user typed in asks first.
            let typed = &(&added & &self.model.contested) - &self.within_reach(true);
            self.model.owed = &self.model.owed - &typed;
            self.model.tangle();
        }
    }

    pub(super) fn accept(&mut self, file: usize, index: usize) -> Outcome {
        let project = self.reviewing();
        Self::a_hunk(&project, file, index).inspect(|(target, _)| self.decide(&project, target, &Decision::Accept));
        Ok(())
    }

    pub(super) fn reject(&mut self, file: usize, index: usize) -> Outcome {
        let (project, before) = (self.reviewing(), self.in_project());
        let Some((target, uncertain)) = Self::a_hunk(&project, file, index) else { return Ok(()) };
        self.decide(&project, &target, &REJECT);
        if uncertain { Ok(()) } else { self.check_left_in_place(&before) }
    }

    pub(super) fn reject_all(&mut self, _: usize, _: usize) -> Outcome {
        let (project, before) = (self.reviewing(), self.in_project());
        self.decide(&project, &Target::certain(&project.queue(), |_| false), &REJECT);
        self.check_left_in_place(&before)
    }

    pub(super) fn undo(&mut self, _: usize, _: usize) -> Outcome {
        let (project, before) = (self.reviewing(), self.in_project());
        self.told(project.undo_decision());
        // What the undone rewind had taken back is as decided as it was before that.
        let returned = &self.in_project() - &before;
        self.model.undecided = &self.model.undecided - &returned;
        self.note_committed();
        let taken = &before - &self.in_project();
        let reach = self.within_reach(true);
        self.model.owed = &self.model.owed - &(&(&taken & &self.model.given_back) - &reach);
        self.model.moved_to.clear();
        self.model.tangle();
        Ok(())
    }

    pub(super) fn rewind(&mut self, message: usize, dice: usize) -> Outcome {
        if self.model.messages.is_empty() || self.instance().command.is_some() || self.instance().proposal.is_some() {
            return Ok(());
        }
        let (project, before, index) = (self.reviewing(), self.in_project(), message % self.model.messages.len());
        let message = &self.model.messages[index];
        let (mut rewind, words_before, is_plain) =
            (Rewind::to(message.checkpoint, message.agent), message.words_before, message.is_plain);
        if dice.is_multiple_of(4) {
            rewind.ticked.extend(project.preview_rewind(&rewind).into_iter().flat_map(|preview| preview.uncertain));
        }
        let (on_disk, (_, removed)) = (self.on_disk(), in_hunks(&project));
        let preview = self.told(project.rewind(&rewind, Conversation::Kept));
        self.model.named_copies.extend(preview.iter().filter_map(|preview| preview.copies.clone()));
        // The user has seen all of it in the preview.
        let after = self.in_project();
        self.model.undecided.retain(|word| before.contains(word) == after.contains(word));
        self.model.removed.retain(|word, _| !after.contains(word));
        self.model.given_back.extend(&(&after - &before) - &removed);
        self.model.moved_to.clear();
        // After a failure the user makes room and tries again.
        let Some(preview) = preview else {
            return self
                .check_left_in_place(&before)
                .or_else(|failure| if rewind.ticked.is_empty() { Err(failure) } else { Ok(()) });
        };
        self.model.tangle();
        // A rewind to a later message would undo this one.
        self.model.messages.truncate(index + 1);
        if !rewind.ticked.is_empty() {
            return Ok(());
        }
        self.check_left_in_place(&before)?;
        let is_due = |word: &String| {
            self.model.authors.get(word) == Some(&rewind.agent) && word[1..].parse::<usize>().unwrap() > words_before
        };
        let expected: Words = on_disk.iter().filter(|word| !is_due(word)).cloned().collect();
        let found = self.on_disk();
        if is_plain && preview.files.iter().all(|file| file.conflicts.is_empty()) && (&found & &on_disk) != expected {
            return Err(format!(
                "a rewind was wrong about {:?}",
                Vec::from_iter(expected.symmetric_difference(&found))
            ));
        }
        Ok(())
    }

    pub(super) fn feedback(&mut self, _: usize, dice: usize) -> Outcome {
        let agent = self.agent(dice * 10);
        let told = self.project().feedback(agent, |_| false).unwrap_or_default();
        // A hunk that several agents have changed is the last one's.
        for note in told.split("The user ").filter(|note| note.starts_with("rejected")) {
            let added = words(&note.lines().filter(|line| line.starts_with('+')).collect::<Vec<_>>().join(" "));
            let is_anothers = |word: &String| self.model.authors.get(word).is_some_and(|author| *author != agent);
            if !added.is_empty() && added.iter().all(is_anothers) && self.model.messages.iter().any(|it| it.is_plain) {
                return Err(format!("{} was told of another's rejection: {note}", agent.name()));
            }
        }
        Ok(())
    }
}
