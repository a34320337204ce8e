//! What benchmate adds to the work of an outside agent, which is a scripted one here.

use std::time::{Instant, SystemTime};

use benchmate_testkit::agent::{edit_call, reported, say, shell};
use benchmate_testkit::{Sandbox, Tui, Value, json};

use crate::Measure;
use crate::inputs::python;
use crate::processes::Processes;
use crate::programs::Program;
use crate::rig::{seen, send};

const UPDATES: usize = 5_000;

pub const MEASURES: &[Measure] = &[
    Measure { name: "CPU for an outside agent's update, ms", peers: &[], goal: "1 ms", runs: 3, run: update },
    Measure { name: "an outside agent's write to its hunk, ms", peers: &[], goal: "100 ms", runs: 7, run: hunk },
];

fn open(program: Program, turn: Value) -> (Sandbox, Tui) {
    let sandbox = program.sandbox().with_agent("");
    sandbox.script_agent(json!({"turns": [turn]}));
    (0..100).for_each(|n| _ = sandbox.write(format!("part{n}.py"), python(40, n)));
    sandbox.commit_all("Start");
    let tui = sandbox.tui(&["part0.py", "-y", "--agent", "mine"]);
    seen(&tui, "the agent", |screen| screen.contains("small model"));
    (sandbox, tui)
}

/// From the pipe to the screen. They come slowly enough for a frame each.
fn update(program: Program) -> f64 {
    let mut words = say("Some more words.\n\n");
    (words["times"], words["pause"]) = (UPDATES.into(), 0.002.into());
    let (_sandbox, mut tui) = open(program, json!([words, say("The end.")]));
    tui.press("alt+3");
    let benchmate = Processes::only(tui.pid());
    let before = benchmate.cpu_ms();
    send(&mut tui, "go");
    seen(&tui, "the end", |screen| screen.contains("The end."));
    (benchmate.cpu_ms() - before) / UPDATES as f64
}

fn hunk(program: Program) -> f64 {
    let write = reported(edit_call("part0.py"), shell("sed -i '1i written = 1' part0.py"));
    let (sandbox, mut tui) = open(program, json!([{"pause": 1}, write, {"until": "session/cancel"}]));
    tui.press("alt+3");
    send(&mut tui, "go");
    let shown = seen(&tui, "the hunk", |screen| screen.contains("+ written = 1"));
    let shown = SystemTime::now() - Instant::now().duration_since(shown);
    let written = sandbox.path("part0.py").metadata().and_then(|file| file.modified()).expect("a time");
    shown.duration_since(written).expect("the hunk came later").as_secs_f64() * 1000.0
}
