//! Random keys, clicks, pastes and resizes, while the agent streams and edits.

use std::sync::atomic::{AtomicUsize, Ordering};

use benchmate_testkit::{Model, Reply, Signal, Tui, json};
use fastrand::Rng;

use super::project;

const KEYS: &str = "enter enter enter esc esc tab shift+tab up down left right home end pageup pagedown backspace delete \
    space f1 f2 f4 f6 f6 f7 f9 alt+1 alt+2 alt+3 alt+z alt+= alt+- alt+w alt+u alt+t alt+. alt+left ctrl+b ctrl+p ctrl+t \
    ctrl+r ctrl+r ctrl+f ctrl+h ctrl+g ctrl+s ctrl+z ctrl+w ctrl+l ctrl+a ctrl+d ctrl+e ctrl+o ctrl+n ctrl+x ctrl+v \
    ctrl+j shift+down shift+right ctrl+left y n Y N A R e c u s j d @";
const TEXTS: [&str; 6] = ["note", "語e\u{301}👩‍👩‍👧", "a\tb\nc\n", "\u{202e}", "width(", "src/shapes.py:2"];

/// The first few seeds, or those from `MONKEY_FROM` up to `MONKEY_TO` for a long run.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let number = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    number("MONKEY_FROM", 0)..number("MONKEY_TO", usual)
}

fn busy_model() -> Model {
    let step = AtomicUsize::new(0);
    Model::with(move |_| match step.fetch_add(1, Ordering::Relaxed) {
        step if step % 2 == 0 => {
            let content = format!("def area(width, height):\n    # 語 {step}\n    return width * height\n");
            Reply::call("write_file", json!({"path": format!("src/new{}.py", step % 3), "content": content}))
        }
        _ => Reply::text("# Done\n\nSee src/shapes.py:2.\n\n| a | 語 |\n|-|-|\n| 1 | 2 |\n\n```py\nx = 1\n```\n")
            .chunked(5),
    })
}

fn act(tui: &mut Tui, random: &mut Rng, size: &mut (u16, u16)) {
    // The header and the status bar lead out of the project.
    let mut place = || (random.u16(..size.0), random.u16(1..size.1 - 1));
    let (from, to) = (place(), place());
    match random.u8(..20) {
        0..11 => tui.press(random.choice(KEYS.split_whitespace().collect::<Vec<_>>()).unwrap()),
        11 => tui.type_text(TEXTS[random.usize(..2)]),
        12 => tui.paste(random.choice(TEXTS).unwrap()),
        13 | 14 => tui.click(from),
        15 => tui.double_click(from),
        16 => tui.drag(from, to),
        17 => tui.wheel(from, random.i32(-3..4)),
        18 => {
            *size = (random.u16(4..130), random.u16(3..40));
            tui.resize(size.0, size.1);
        }
        _ => {
            // F6 is the one way out of the terminal pane.
            tui.press("f6 esc esc alt+3");
            tui.submit("go on");
        }
    }
}

#[test]
fn nothing_that_a_monkey_does_breaks_the_workbench() {
    for seed in seeds(2) {
        let model = busy_model();
        let sandbox = project(&model).with_env("SHELL", "/bin/cat");
        sandbox.commit_all("Start");
        let mut tui = sandbox.tui(&["src/shapes.py", "--mode", if seed % 2 == 0 { "ask" } else { "auto" }]);
        let (mut random, mut size) = (Rng::with_seed(seed), (120, 36));
        for step in 0..250 {
            let before = tui.output_len();
            act(&mut tui, &mut random, &mut size);
            // A focus report always draws a frame, so that each state is seen, and the program is known to live.
            tui.send(b"\x1b[I");
            tui.wait_until(&format!("a frame after step {step} of seed {seed}"), |_| tui.output_len() > before);
        }
        assert!(!model.requests().is_empty(), "seed {seed} never set the agent to work");
        tui.signal(Signal::TERM);
        assert_eq!(tui.wait_exit(), None, "seed {seed}:\n{}", tui.text());
        let output = String::from_utf8_lossy(&tui.raw_output()).into_owned();
        assert!(!output.contains("panicked") && !output.contains("Internal"), "seed {seed}");
    }
}
