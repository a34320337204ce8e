//! Ends our children's sessions if this process is killed outright. One shell does that for all of them.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

use super::members::Lineage;

/// Each line that it reads lists every `session:mark`. When the pipe closes, it kills those of the last line.
const SCRIPT: &str = r#"while read -r line; do watched=$line; done
for one in $watched; do kill -s KILL -- "-${one%:*}"; done
for one in $watched; do
    mark=${one#*:}
    for file in /proc/[0-9]*/stat; do
        read -r stat <"$file" && set -- ${stat##*) } && [ "$4" = "${one%:*}" ] && kill -s KILL -- "-$3"
    done
    [ -n "$mark" ] && for round in 1 2 3; do
        for file in $(grep -l "^Max file locks  *$mark " /proc/[0-9]*/limits); do
            read -r stat <"${file%limits}stat" && set -- ${stat##*) } && kill -s KILL -- "-$3"
        done
    done
done"#;

struct Watchdog {
    watched: Vec<String>,
    shell: Option<Child>,
}

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { watched: Vec::new(), shell: None });

fn word(Lineage { session, mark }: &Lineage) -> String {
    format!("{}:{}", session.as_raw_pid(), mark.map(|mark| mark.to_string()).unwrap_or_default())
}

pub(super) fn watch(lineage: &Lineage) {
    let mut watchdog = WATCHDOG.lock();
    watchdog.watched.push(word(lineage));
    // Without it, the processes still end on every other way out.
    let _ = watchdog.tell().or_else(|_| watchdog.start().and_then(|()| watchdog.tell()));
}

pub(super) fn forget(lineage: &Lineage) {
    let (mut watchdog, word) = (WATCHDOG.lock(), word(lineage));
    watchdog.watched.retain(|watched| *watched != word);
    // It fails only if the shell is gone, and with it the old list.
    let _ = watchdog.tell();
}

impl Watchdog {
    fn start(&mut self) -> io::Result<()> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let ended = self.shell.replace(command.env_clear().current_dir("/").process_group(0).spawn()?);
        ended.map_or(Ok(()), |mut shell| shell.wait().map(drop))
    }

    fn tell(&mut self) -> io::Result<()> {
        let pipe = self.shell.as_mut().and_then(|shell| shell.stdin.as_mut()).ok_or(io::ErrorKind::NotFound)?;
        pipe.write_all((self.watched.join(" ") + "\n").as_bytes())
    }
}
