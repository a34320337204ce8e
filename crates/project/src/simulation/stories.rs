//! Stories that break a law if some part of the design is taken out.

use super::Story;

const STORIES: &str = include_str!("stories.txt");

#[test]
fn the_stories_that_once_broke_a_law_keep_both() {
    let stories = STORIES.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let broken: Vec<_> = stories.filter_map(|story| Some((story, Story::parse(story).run().err()?))).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}
