//! Random keys, clicks, pastes and resizes, while the agent streams and edits.

use std::sync::atomic::{AtomicUsize, Ordering};

use benchmate_testkit::{Model, Reply, Signal, Tui, json};
use fastrand::Rng;

use super::project;

const KEYS: &str = "enter enter enter esc esc tab shift+tab up down left right home end pageup pagedown backspace delete \
    space f1 f2 f6 f6 alt+1 alt+2 alt+3 alt+z alt+= alt+- ctrl+b ctrl+p ctrl+t ctrl+r ctrl+r ctrl+f ctrl+g ctrl+s ctrl+z \
    ctrl+w ctrl+l ctrl+a ctrl+n ctrl+x ctrl+v ctrl+j shift+down shift+right ctrl+left y n Y N e c u";
const TEXTS: [&str; 6] = ["note", "語e\u{301}👩‍👩‍👧", "a\tb\nc\n", "\u{202e}", "width(", "src/shapes.py:2"];

/// Commands that would leave the workbench or start other programs are unbound.
const CONFINED: &str = "[keys]\n\"workbench.palette\" = []\n";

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
            tui.press("esc esc alt+3");
            tui.submit("go on");
        }
    }
}

#[test]
fn nothing_that_a_monkey_does_breaks_the_workbench() {
    let seeds = std::env::var("MONKEY_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let model = busy_model();
        let sandbox = project(&model).with_config(CONFINED);
        let mut tui = sandbox.tui(&["src/shapes.py", "--mode", if seed % 2 == 0 { "ask" } else { "auto" }]);
        let (mut random, mut size) = (Rng::with_seed(seed), (120, 36));
        for step in 0..250 {
            let before = tui.raw_output().len();
            act(&mut tui, &mut random, &mut size);
            // A focus report always draws a frame, so that each state is seen, and the program is known to live.
            tui.send(b"\x1b[I");
            tui.wait_until(&format!("a frame after step {step} of seed {seed}"), |_| tui.raw_output().len() > before);
        }
        tui.signal(Signal::TERM);
        assert_eq!(tui.wait_exit(), None, "seed {seed}:\n{}", tui.text());
        let output = String::from_utf8_lossy(&tui.raw_output()).into_owned();
        assert!(!output.contains("panicked") && !output.contains("Internal"), "seed {seed}");
    }
}
