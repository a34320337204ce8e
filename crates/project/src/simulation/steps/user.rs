//! The user, in the editor and outside it.

use std::path::Path;

use super::{Outcome, rename, text_of, with_line};
use crate::simulation::laws::{words, words_of};
use crate::simulation::world::{World, files_under, words_in};
use crate::{Document, Edit};

impl World {
    /// For what the user destroys themselves: whatever `work` puts out of reach is no longer owed.
    pub(super) fn giving_up<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = &self.on_disk() | &self.in_git();
        let value = work(self);
        let gone = &before - &(&self.on_disk() | &self.in_git());
        self.model.owed = &self.model.owed - &gone;
        value
    }

    fn open(&mut self, file: usize, dice: usize) -> Option<Document> {
        let path = self.text_file(file, dice)?;
        let opened = self.project().open_document(&path);
        let document = self.told(opened)?;
        self.instance().documents.push(document.clone());
        Some(document)
    }

    pub(super) fn type_line(&mut self, file: usize, line: usize) -> Outcome {
        let Some(document) = self.open(file, line) else { return Ok(()) };
        let (snapshot, word) = (document.snapshot(), self.model.users_word());
        let at = snapshot.text.line_to_byte(line % snapshot.text.len_lines());
        document.edit(snapshot.version, vec![Edit { range: at..at, text: format!("{word}\n") }], false);
        self.model.unstored[self.at].insert(word);
        self.note_contested();
        Ok(())
    }

    /// What is inside a hunk that says so can't be told from it.
    pub(super) fn note_contested(&mut self) {
        let files: Vec<_> = self.living().flat_map(|it| it.project.all_loaded()).collect();
        for texts in files.iter().map(|file| file.lock().texts.clone()) {
            if texts.whole.touched && texts.format().is_none() && texts.is_pending() {
                let store = &self.living().next().unwrap().project.store;
                let inside = words_of(&texts.primary, texts.shape.as_ref(), store);
                self.model.contested.extend(inside);
            }
            let pending = texts
                .base
                .gaps
                .iter()
                .filter(|gap| gap.mark.touched)
                .map(|gap| texts.primary.byte_slice(gap.primary.clone()));
            let proposed = texts.shown.gaps.iter().map(|gap| texts.shown.text.byte_slice(gap.side.clone()));
            self.model.contested.extend(pending.chain(proposed).flat_map(|text| words(&text.to_string())));
        }
    }

    fn dirty(&mut self, number: usize) -> Option<Document> {
        let project = self.project();
        let files = project.unsaved_files();
        project.document(files.get(number % files.len().max(1))?)
    }

    pub(super) fn save(&mut self, file: usize, _: usize) -> Outcome {
        let Some(document) = self.dirty(file) else { return Ok(()) };
        // With no room in the store, another instance can't be told that this is no work of a running command.
        if self.is_failing() && self.has_command() && self.living().count() > 1 {
            self.model.contested.extend(&words(&document.snapshot().text.to_string()) - &words_in(&document.path()));
        }
        self.told(document.save());
        // Lines that unsaved text has kept out go with the save, and their copy was named.
        self.model.tangle();
        Ok(())
    }

    pub(super) fn discard(&mut self, file: usize, _: usize) -> Outcome {
        let Some(document) = self.dirty(file) else { return Ok(()) };
        let unsaved = &words(&document.snapshot().text.to_string()) - &words_in(&document.path());
        self.model.owed = &self.model.owed - &unsaved;
        self.model.tangle();
        document.discard();
        Ok(())
    }

    fn write_as_user(&mut self, path: &Path, line: usize) {
        let word = self.model.users_word();
        if self.may_be_a_commands() {
            self.model.contested.insert(word.clone());
        }
        if line.is_multiple_of(5) {
            self.model.tangle();
        }
        let text = with_line(&text_of(path), line, Some(&word), line.is_multiple_of(5));
        self.giving_up(|world| world.put(path, &text));
    }

    pub(super) fn edit_outside(&mut self, file: usize, line: usize) -> Outcome {
        self.write_as_user(&self.any_file(file, line), line);
        Ok(())
    }

    pub(super) fn user_command(&mut self, file: usize, line: usize) -> Outcome {
        let path = self.any_file(file, line);
        let command = if line.is_multiple_of(2) { format!("sed -i {}", path.display()) } else { "make".into() };
        let span = self.project().begin_user_command(&command, &[]);
        self.write_as_user(&path, line);
        self.show(span.finish());
        Ok(())
    }

    fn forget_under(&mut self, top: &Path) {
        self.model.removed.retain(|_, path| !path.starts_with(top));
        self.model.moved_to.clear();
        self.model.tangle();
    }

    pub(super) fn delete_outside(&mut self, file: usize, _: usize) -> Outcome {
        let Some(path) = self.existing(file) else { return Ok(()) };
        self.forget_under(&path);
        self.giving_up(|_| std::fs::remove_file(&path).unwrap());
        Ok(())
    }

    /// Hunks don't follow a file that the user moves to where git ignores it.
    fn note_ignored_under(&mut self, top: &Path) {
        let files = files_under(&self.root).into_iter().filter(|path| path.starts_with(top) && self.is_ignored(path));
        let ignored: Vec<_> = files.flat_map(|path| words_in(&path)).collect();
        self.model.ignored.extend(ignored);
    }

    pub(super) fn move_outside(&mut self, file: usize, dice: usize) -> Outcome {
        let Some((from, to)) = self.a_move(file, dice) else { return Ok(()) };
        self.forget_under(&from);
        rename(&from, &to).unwrap();
        self.note_ignored_under(&to);
        Ok(())
    }

    pub(super) fn move_in_tree(&mut self, file: usize, dice: usize) -> Outcome {
        let Some((from, to)) = self.a_move(file, dice) else { return Ok(()) };
        self.forget_under(&from);
        self.project().user_move(&from, &to, || rename(&from, &to)).unwrap();
        Ok(())
    }
}
