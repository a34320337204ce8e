//! Measures against editors.

use std::process::Command;
use std::time::{Duration, Instant};

use benchmate_testkit::{Screen, Tui};

use crate::inputs::{log, python_tree};
use crate::programs::Program::{self, Neovim, Termesh};
use crate::rig::{Rig, echoes, seen};
use crate::{Measure, median, millis};

pub const MEASURES: &[Measure] = &[
    Measure { name: "first frame with the tree, 4,000 files, ms", peers: &[Termesh], goal: "2×", runs: 15, run: tree },
    Measure {
        name: "first frame of a 10,000-line file, ms", peers: &[Neovim], goal: "2×", runs: 15, run: first_frame
    },
    Measure {
        name: "that file's highlighting on screen, ms",
        peers: &[Neovim],
        goal: "1×",
        runs: 15,
        run: highlighted,
    },
    Measure { name: "key to echo in that file, ms", peers: &[Neovim], goal: "2×", runs: 3, run: echo },
    Measure { name: "key to echo in `cat`, the floor, ms", peers: &[], goal: "", runs: 3, run: echo_floor },
    Measure { name: "first frame of a 100 MB log, ms", peers: &[Neovim], goal: "2×", runs: 5, run: big_log },
];

fn tree(program: Program) -> f64 {
    let rig = Rig::new(program, Vec::new());
    let (tui, start) = rig.open(&python_tree(), &["."]);
    millis(start, seen(&tui, "the tree", |screen| screen.contains("sympy") && screen.contains("django")))
}

/// Real code, under a first screen whose words the measures can look for.
fn open_long_file(program: Program) -> (Rig, Tui, Instant) {
    let rig = Rig::new(program, Vec::new());
    let read = |name| std::fs::read_to_string(python_tree().join("cpython").join(name)).expect("CPython's library");
    let code =
        format!("\nplain_name = 1\nmarker_module = \"quoted_text\"\n{}{}", read("_pydecimal.py"), read("turtle.py"));
    assert!(code.lines().count() >= 10_000);
    rig.sandbox.write("long.py", code);
    let (tui, start) = rig.open(&rig.sandbox.project(), &["long.py"]);
    (rig, tui, start)
}

fn is_highlighted(screen: &Screen) -> bool {
    let look = |text| screen.find(text).map(|at| screen.style(at)).map(|style| (style.fg, style.bold));
    look("quoted_text").is_some_and(|string| Some(string) != look("plain_name"))
}

fn first_frame(program: Program) -> f64 {
    let (_rig, tui, start) = open_long_file(program);
    millis(start, seen(&tui, "the text", |screen| screen.contains("marker_module")))
}

fn highlighted(program: Program) -> f64 {
    let (_rig, tui, start) = open_long_file(program);
    millis(start, seen(&tui, "highlighting", is_highlighted))
}

fn echo(program: Program) -> f64 {
    let (_rig, mut tui, _) = open_long_file(program);
    seen(&tui, "highlighting", is_highlighted);
    if program == Neovim {
        tui.type_text("i");
    }
    std::thread::sleep(Duration::from_secs(1));
    median(echoes(&mut tui))
}

/// What the pty and the scheduler take, with a program that does nothing but answer.
fn echo_floor(_: Program) -> f64 {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "stty raw -echo; echo ready; exec cat"]).env("PATH", "/usr/bin:/bin");
    let mut tui = Tui::spawn(&command, 120, 40);
    seen(&tui, "cat", |screen| screen.contains("ready"));
    median(echoes(&mut tui))
}

fn big_log(program: Program) -> f64 {
    let rig = Rig::new(program, Vec::new());
    rig.sandbox.write("big.log", log(100_000_000));
    let (tui, start) = rig.open(&rig.sandbox.project(), &["big.log"]);
    millis(start, seen(&tui, "the text", |screen| screen.contains("request 3 served")))
}
