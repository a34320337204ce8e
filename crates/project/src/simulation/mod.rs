//! A seeded simulation of users and agents at work on real files and real git, which checks the review's two laws after
//! every step: nothing of the user's vanishes, and nothing of an agent's hides.
//!
//! Every line is a unique word that says who wrote it, so the model needs no idea of merging: it only follows where
//! each word is. `SEEDS=0..5000` runs other seeds, and `STORY='…'` a story that a failure printed.

mod laws;
mod steps;
mod stories;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use self::steps::Step;
use self::world::{Setting, World};
use crate::faults;

const STEPS: usize = 30;
const QUICK_SEEDS: u64 = 40;

#[derive(Clone)]
struct Story {
    setting: Setting,
    steps: Vec<Step>,
}

impl Story {
    fn of_seed(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let setting = match seed % 10 {
            0 => Setting::Watched,
            1 => Setting::WithoutGit,
            _ => Setting::Git,
        };
        Self { setting, steps: Step::sequence(&mut random, STEPS) }
    }

    fn parse(text: &str) -> Self {
        let mut parts = text.split(';').map(str::trim);
        Self { setting: Setting::parse(parts.next().unwrap()), steps: parts.map(Step::parse).collect() }
    }

    /// The law that it breaks, if any.
    fn run(&self) -> Result<(), String> {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut world = World::new(self.setting);
            self.steps.iter().try_for_each(|step| world.take(step)).and_then(|()| world.finish())
        }));
        faults::WORLD.set(None);
        outcome.unwrap_or_else(|_| Err("a panic".into()))
    }

    /// Leaves out steps for as long as it still fails.
    fn shrink(mut self, mut failure: String) -> (Self, String) {
        for size in [8, 4, 2, 1, 1] {
            for start in (0..self.steps.len()).step_by(size).rev() {
                let mut shorter = self.clone();
                shorter.steps.drain(start..self.steps.len().min(start + size));
                if let Err(still) = shorter.run() {
                    (self, failure) = (shorter, still);
                }
            }
        }
        (self, failure)
    }
}

impl std::fmt::Display for Story {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:?}", self.setting)?;
        self.steps.iter().try_for_each(|step| write!(formatter, "; {step}"))
    }
}

#[test]
fn both_laws_hold_after_every_step() {
    if let Ok(story) = std::env::var("STORY") {
        return Story::parse(&story).run().unwrap();
    }
    let seeds = std::env::var("SEEDS").ok().map(|seeds| {
        let (first, end) = seeds.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    });
    let most_failures = std::env::var("FAILURES").map_or(3, |count| count.parse().unwrap());
    let seeds = seeds.unwrap_or(0..QUICK_SEEDS);
    let (next, failures) = (AtomicU64::new(seeds.start), Mutex::new(Vec::new()));
    let work = || {
        let unclaimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in unclaimed.take_while(|seed| *seed < seeds.end && failures.lock().len() < most_failures) {
            let story = Story::of_seed(seed);
            if let Err(failure) = story.run() {
                let (story, failure) = story.shrink(failure);
                eprintln!("seed {seed}: {failure}\n  STORY='{story}'");
                failures.lock().push(seed);
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work))
    });
    assert_eq!(*failures.lock(), [0; 0], "of the seeds {:?}", seeds.start..next.into_inner().min(seeds.end));
}
