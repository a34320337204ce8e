//! What the simulation does to the world of the code under test: its clock, and its writes. All of it is per thread, so
//! other tests run undisturbed.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

/// One instance's idea of time.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// How many nanoseconds it is fast.
    pub skew: i64,
    last: u64,
}

impl Clock {
    pub fn off_by(skew: i64) -> Self {
        Self { skew, last: 0 }
    }
}

#[derive(Default)]
pub struct World {
    pub clock: Clock,
    /// Writes under this folder fail, after so many more have worked.
    pub failing: Option<(PathBuf, usize)>,
    pub has_failed: bool,
}

thread_local! {
    pub static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
}

pub fn is_active() -> bool {
    WORLD.with_borrow(Option::is_some)
}

/// The next tick, which follows `witnessed`, if this thread is simulated.
pub fn tick(now: u64, witnessed: u64) -> Option<u64> {
    WORLD.with_borrow_mut(|world| {
        let clock = &mut world.as_mut()?.clock;
        clock.last = clock.last.max(witnessed).max(now.saturating_add_signed(clock.skew)) + 1;
        Some(clock.last)
    })
}

pub fn before_writing(path: &Path) -> io::Result<()> {
    WORLD.with_borrow_mut(|world| {
        let Some(world) = world else { return Ok(()) };
        match world.failing.as_mut().filter(|(folder, _)| path.starts_with(folder)) {
            Some((_, 0)) => {
                world.has_failed = true;
                return Err(io::ErrorKind::StorageFull.into());
            }
            Some((_, left)) => *left -= 1,
            None => {}
        }
        Ok(())
    })
}
