//! What happens to the instances and to the machine under them.

use super::Outcome;
use crate::simulation::world::World;

const HOUR: i64 = 3_600_000_000_000;

impl World {
    /// To Chat mode or another project, and back.
    pub(super) fn switch(&mut self, _: usize, _: usize) -> Outcome {
        let project = self.project();
        self.told(project.flush());
        self.instance().documents.clear();
        project.restore();
        Ok(())
    }

    pub(super) fn quit(&mut self, _: usize, _: usize) -> Outcome {
        let Some(project) = self.instances[self.at].as_ref().map(|it| it.project.clone()) else { return Ok(()) };
        self.instance().proposal.take().inspect(|proposal| project.withdraw(*proposal));
        // If its text can't be stored, the workbench stays open.
        if self.told(project.flush()).is_some() {
            project.finish_captures();
            drop(project);
            self.model.unstored[self.at].clear();
            self.kill();
        }
        Ok(())
    }

    /// A kill, which takes the last moment's typing with it, and the news of any copy that was being made.
    pub fn die(&mut self) {
        self.model.has_unfinished_command = true;
        if self.is_failing() {
            // A move that could be stored only in part shows as a removal.
            self.model.moved_to.clear();
        }
        self.kill();
        let unstored = &std::mem::take(&mut self.model.unstored[self.at]) - &self.on_disk();
        self.model.owed = &self.model.owed - &unstored;
        self.model
            .removed
            .retain(|word, path| !unstored.contains(word) && path.extension().is_none_or(|it| it != "big"));
        let copies = std::fs::read_dir(self.state_dir().join("review/kept")).into_iter().flatten();
        self.model.named_copies.extend(copies.map(|entry| entry.unwrap().path()));
        self.model.tangle();
    }

    pub(super) fn kill_now(&mut self, _: usize, _: usize) -> Outcome {
        self.die();
        Ok(())
    }

    /// The next step is cut short by a kill.
    pub(super) fn doom(&mut self, writes: usize, _: usize) -> Outcome {
        self.doomed = Some(writes);
        Ok(())
    }

    pub(super) fn fill_disk(&mut self, writes: usize, dice: usize) -> Outcome {
        let folder = [self.state_dir(), self.state_dir(), self.root.clone(), "/".into()][dice % 4].clone();
        self.fail_writes(Some((folder, writes)));
        Ok(())
    }

    pub(super) fn make_room(&mut self, _: usize, _: usize) -> Outcome {
        self.model.has_unfinished_command |= self.is_failing();
        self.fail_writes(None);
        Ok(())
    }

    /// The instance's next run has a clock that is an hour off.
    pub(super) fn jump_clock(&mut self, dice: usize, _: usize) -> Outcome {
        self.quit(0, 0)?;
        if self.instances[self.at].is_none() {
            self.clocks[self.at].skew = [HOUR, 0, -HOUR][dice % 3];
        }
        Ok(())
    }
}
