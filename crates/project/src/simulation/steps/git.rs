//! Git, run by the user or by an agent.

use super::{Outcome, text_of, with_line};
use crate::simulation::laws::Words;
use crate::simulation::world::{IGNORED, Setting, World, files_under, words_in};

const COMMANDS: [&str; 15] = [
    "commit",
    "commit",
    "stash",
    "stash",
    "stash -u",
    "stash pop",
    "stash pop",
    "switch",
    "switch",
    "pull",
    "rebase",
    "reset",
    "mv",
    "add -f",
    "ignore",
];

impl World {
    fn in_head(&mut self) -> Words {
        let git = self.repository().unwrap();
        self.model.in_commit(&git, git.refname_to_id("HEAD").unwrap()).clone()
    }

    /// What the user commits, or takes in from a commit, they have accepted; an agent's own commit doesn't count.
    pub(super) fn note_committed(&mut self) {
        if self.setting != Setting::WithoutGit {
            let accepted = &self.in_head() - &self.model.committed_by_agent;
            self.model.undecided = &self.model.undecided - &accepted;
        }
    }

    /// A colleague's commit, on the branch that is pulled from.
    fn commit_upstream(&mut self, line: usize) {
        let git = self.repository().unwrap();
        let parent = git.revparse_single("upstream").unwrap().peel_to_commit().unwrap();
        let (tree, name) = (parent.tree().unwrap(), ["a.txt", "b.txt"][line % 2]);
        let old = git.find_blob(tree.get_name(name).unwrap().id()).unwrap();
        let new = with_line(str::from_utf8(old.content()).unwrap(), line, Some(&self.model.word('c')), false);
        let mut builder = git.treebuilder(Some(&tree)).unwrap();
        builder.insert(name, git.blob(new.as_bytes()).unwrap(), 0o100644).unwrap();
        let (tree, by) = (git.find_tree(builder.write().unwrap()).unwrap(), parent.author());
        git.commit(Some("refs/heads/upstream"), &by, &by, "theirs", &tree, &[&parent]).unwrap();
    }

    fn run_git(&mut self, command: &str, file: usize, dice: usize) {
        match command {
            "commit" => _ = self.git("add -A") && self.git("commit -qm work"),
            "stash pop" => _ = self.git(command) || self.git("reset -q"),
            "switch" => _ = self.git(["switch -q main", "switch -q other"][file % 2]),
            "pull" => {
                self.commit_upstream(dice);
                _ = self.git("pull -q --no-rebase . upstream") || self.git("merge --abort");
            }
            "rebase" => {
                self.commit_upstream(dice);
                _ = self.git("rebase -q --autostash upstream") || self.git("rebase --abort");
                self.git("reset -q");
            }
            "reset" => _ = self.git(["reset -q --hard", "reset -q HEAD~", "reset -q --hard HEAD~"][file % 3]),
            "mv" => {
                if let Some((from, to)) = self.a_move(file, dice * 4) {
                    self.git(&format!("mv {} {}", from.display(), to.display()));
                }
            }
            "add -f" => _ = self.git("add -f data"),
            "ignore" => {
                let path = self.root.join(".gitignore");
                let other =
                    if file.is_multiple_of(2) { format!("{IGNORED}src/\nlib/\n") } else { "*.big\n".to_owned() };
                self.put(&path, if text_of(&path) == IGNORED { &other } else { IGNORED });
            }
            _ => _ = self.git(command),
        }
    }

    /// Before the rules change: what git ignored may stay out of the review, and so may what it ignores from now on.
    fn note_ignored(&mut self) {
        for path in files_under(&self.root).iter().filter(|path| self.is_ignored(path)).collect::<Vec<_>>() {
            self.model.ignored.extend(words_in(path));
        }
    }

    pub(super) fn user_git(&mut self, file: usize, dice: usize) -> Outcome {
        if self.setting == Setting::WithoutGit {
            return Ok(());
        }
        let (command, before) = (COMMANDS[dice % COMMANDS.len()], self.on_disk());
        self.giving_up(|world| world.run_git(command, file, dice));
        self.model.tangle();
        self.note_ignored();
        if self.may_be_a_commands() {
            self.model.contested.extend(&self.on_disk() - &before);
        }
        self.note_committed();
        if matches!(command, "commit" | "rebase" | "pull") {
            let present = &self.in_project() | &self.in_git();
            self.model.owed = &self.model.owed & &present;
        }
        // Git can bring a word back under a file's old name. It is the same word, and is decided once.
        let mut seen = Words::new();
        let twice = files_under(&self.root)
            .iter()
            .flat_map(|path| words_in(path))
            .filter(|word| !seen.insert(word.clone()))
            .collect();
        self.model.undecided = &self.model.undecided - &twice;
        self.model.removed.clear();
        self.model.moved_to.clear();
        Ok(())
    }

    pub(super) fn agent_git(&mut self, file: usize, dice: usize) -> Outcome {
        if self.setting == Setting::WithoutGit {
            return Ok(());
        }
        let command = COMMANDS[dice % COMMANDS.len()];
        self.model.tangle();
        self.run(&format!("git {command}"), 0, |world, _| {
            let (in_head, in_git, on_disk) = (world.in_head(), world.in_git(), world.on_disk());
            world.as_agent(|world| world.run_git(command, file, dice));
            world.model.checked_out_by_agent.extend(&world.on_disk() - &on_disk);
            world.note_ignored();
            let committed = &world.in_head() - &in_head;
            world.model.committed_by_agent.extend(committed);
            // The gate asks before a reset, so commits that it drops were given up.
            let dropped = &in_git - &(&world.in_git() | &world.on_disk());
            if command == "reset" {
                world.model.owed = &world.model.owed - &dropped;
            }
        })
    }
}
