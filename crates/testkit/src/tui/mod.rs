//! Runs a program on a pseudo-terminal, and plays the terminal's part.

mod keys;
mod screen;
mod timeline;

use std::io::Write;
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::Signal;
use rustix::termios::LocalModes;

pub use self::screen::{Screen, Style};
use self::timeline::Timeline;
use crate::poll;
use crate::process::{read_in_background, send_signal};

/// The mode that a program sets while it draws a frame.
const SYNCHRONIZED_OUTPUT: u16 = 2026;

/// The parts of a terminal that the emulator leaves to its user.
#[derive(Default)]
struct Extras {
    /// The last whole frame, while the next is being drawn.
    frozen: Option<vt100::Screen>,
    answers: String,
    copied: Option<String>,
}

impl vt100::Callbacks for Extras {
    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        match params {
            [b"10", b"?"] => self.answers += "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => self.answers += "\x1b]11;rgb:0000/0000/0000\x1b\\",
            _ => {}
        }
    }

    fn copy_to_clipboard(&mut self, _: &mut vt100::Screen, _selection: &[u8], encoded: &[u8]) {
        self.copied = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        match (first, params, last) {
            (Some(b'?'), [[SYNCHRONIZED_OUTPUT]], 'h') => self.frozen = Some(screen.clone()),
            (Some(b'?'), [[SYNCHRONIZED_OUTPUT]], 'l') => self.frozen = None,
            (None, _, 'c') => self.answers += "\x1b[?62c",
            (None, [[5]], 'n') => self.answers += "\x1b[0n",
            (None, [[6]], 'n') => {
                let (row, column) = screen.cursor_position();
                self.answers += &format!("\x1b[{};{}R", row + 1, column + 1);
            }
            _ => {}
        }
    }
}

type Emulator = vt100::Parser<Extras>;

fn screen_of(emulator: &Emulator) -> Screen {
    Screen(emulator.callbacks().frozen.as_ref().unwrap_or(emulator.screen()).clone())
}

struct Terminal {
    parser: Emulator,
    raw: Vec<u8>,
    timeline: Timeline,
}

impl Terminal {
    fn screen(&self) -> Screen {
        screen_of(&self.parser)
    }
}

/// A program on a terminal. Positions are (column, row), from 0. Dropping it kills the program.
pub struct Tui {
    terminal: Arc<Mutex<Terminal>>,
    input: Arc<Mutex<Box<dyn Write + Send>>>,
    pty: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    reader: JoinHandle<()>,
}

fn extent(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).expect("a terminal of at least one cell")
}

impl Tui {
    /// Starts the command's program with its arguments and folder, and only the variables that it sets.
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        for (name, value) in command.get_envs().filter_map(|(name, value)| Some((name, value?))) {
            builder.env(name, value);
        }
        if let Some(folder) = command.get_current_dir() {
            builder.cwd(folder);
        }
        let pair = native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).expect("a pty");
        let child = pair.slave.spawn_command(builder).expect("the program starts");
        let emulator = || Emulator::new_with_callbacks(extent(rows), extent(columns), 0, Extras::default());
        let terminal =
            Arc::new(Mutex::new(Terminal { parser: emulator(), raw: Vec::new(), timeline: Timeline::new(emulator()) }));
        let input = Arc::new(Mutex::new(pair.master.take_writer().expect("the pty's input")));
        let reader = read_in_background(pair.master.try_clone_reader().expect("the pty's output"), {
            let (terminal, input) = (Arc::clone(&terminal), Arc::clone(&input));
            move |chunk| {
                let read = Instant::now();
                let mut terminal = terminal.lock();
                terminal.raw.extend(chunk);
                let total_bytes = terminal.raw.len();
                terminal.timeline.note(read, total_bytes);
                terminal.parser.process(chunk);
                let answers = std::mem::take(&mut terminal.parser.callbacks_mut().answers);
                drop(terminal);
                if !answers.is_empty() {
                    drop(input.lock().write_all(answers.as_bytes()));
                }
            }
        });
        Self { terminal, input, pty: pair.master, child, reader }
    }

    /// Sends bytes as they are.
    #[track_caller]
    pub fn send(&mut self, bytes: &[u8]) {
        let sent = self.input.lock().write_all(bytes);
        assert!(sent.is_ok(), "the program takes no more input. The screen:\n{}", self.screen());
    }

    /// Presses keys, named with spaces between: `ctrl+r y enter shift+tab f6`.
    #[track_caller]
    pub fn press(&mut self, keys: &str) {
        self.type_text(&keys.split_whitespace().map(keys::encode).collect::<String>());
    }

    /// Types text: `\r` is Enter, and `\n` is Ctrl+J.
    #[track_caller]
    pub fn type_text(&mut self, text: &str) {
        self.send(text.as_bytes());
    }

    /// Types text and presses Enter.
    #[track_caller]
    pub fn submit(&mut self, text: &str) {
        self.type_text(text);
        self.press("enter");
    }

    /// Pastes text as a terminal does: in brackets, with carriage returns for line breaks.
    #[track_caller]
    pub fn paste(&mut self, text: &str) {
        self.type_text(&format!("\x1b[200~{}\x1b[201~", text.replace("\r\n", "\n").replace('\n', "\r")));
    }

    fn mouse(&mut self, button: u8, (column, row): (u16, u16), end: char) {
        self.type_text(&format!("\x1b[<{button};{};{}{end}", column + 1, row + 1));
    }

    /// Clicks the left button.
    pub fn click(&mut self, at: (u16, u16)) {
        self.mouse(0, at, 'M');
        self.mouse(0, at, 'm');
    }

    /// Waits for a text and clicks its first cell.
    #[track_caller]
    pub fn click_on(&mut self, text: &str) {
        self.click(self.wait_for(text));
    }

    /// Clicks with Ctrl held.
    pub fn ctrl_click(&mut self, at: (u16, u16)) {
        self.mouse(16, at, 'M');
        self.mouse(16, at, 'm');
    }

    /// Clicks twice.
    pub fn double_click(&mut self, at: (u16, u16)) {
        self.click(at);
        self.click(at);
    }

    /// Drags with the left button.
    pub fn drag(&mut self, from: (u16, u16), to: (u16, u16)) {
        self.mouse(0, from, 'M');
        self.mouse(32, to, 'M');
        self.mouse(0, to, 'm');
    }

    /// Turns the wheel; a positive number of notches is downwards.
    pub fn wheel(&mut self, at: (u16, u16), notches: i32) {
        for _ in 0..notches.abs() {
            self.mouse(if notches < 0 { 64 } else { 65 }, at, 'M');
        }
    }

    /// Resizes the terminal.
    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.terminal.lock().parser.set_size(extent(rows), extent(columns));
        self.pty.resize(PtySize { rows, cols: columns, ..PtySize::default() }).expect("the pty resizes");
    }

    /// The program's process id.
    pub fn pid(&self) -> u32 {
        self.child.process_id().expect("a process id")
    }

    /// Sends the program a signal.
    pub fn signal(&self, signal: Signal) {
        send_signal(self.pid(), signal);
    }

    /// The screen now. A frame that the program marks as being drawn is not shown.
    pub fn screen(&self) -> Screen {
        self.terminal.lock().screen()
    }

    /// The screen's text now.
    pub fn text(&self) -> String {
        self.screen().text()
    }

    /// Waits for a screen of which `condition` holds, and returns it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut(&Screen) -> bool) -> Screen {
        let outcome = poll(|| {
            // Asked first, so that the screen is the last one if the answer is yes.
            let ended = self.reader.is_finished();
            let screen = self.screen();
            if condition(&screen) { Some(Some(screen)) } else { ended.then_some(None) }
        });
        match outcome {
            Some(Some(screen)) => screen,
            Some(None) => panic!("the program ended while waiting for {what}. The screen:\n{}", self.screen()),
            None => panic!("timed out waiting for {what}. The screen:\n{}", self.screen()),
        }
    }

    /// For measuring: when the output was read that first made `condition` hold, counting from where the last call
    /// stopped. `None` after `limit`, or the program's end.
    pub fn seen_at(&self, limit: Duration, mut condition: impl FnMut(&Screen) -> bool) -> Option<Instant> {
        let deadline = Instant::now() + limit;
        loop {
            // Looking any sooner would take a core from the program.
            std::thread::sleep(Duration::from_millis(30));
            let has_ended = self.reader.is_finished() || Instant::now() > deadline;
            let Terminal { timeline, raw, .. } = &mut *self.terminal.lock();
            let seen = timeline.advance(raw, &mut condition);
            if seen.is_some() || has_ended {
                return seen;
            }
        }
    }

    /// Waits for a text within one row, and returns where it starts.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> (u16, u16) {
        self.wait_until(&format!("{text:?}"), |screen| screen.contains(text)).find(text).expect("it was just seen")
    }

    /// Waits until a text is no longer on the screen.
    #[track_caller]
    pub fn wait_gone(&self, text: &str) {
        self.wait_until(&format!("{text:?} to go"), |screen| !screen.contains(text));
    }

    /// Every byte that the program has written.
    pub fn raw_output(&self) -> Vec<u8> {
        self.terminal.lock().raw.clone()
    }

    /// How many bytes the program has written.
    pub fn output_len(&self) -> usize {
        self.terminal.lock().raw.len()
    }

    /// Waits until the program has written these bytes.
    #[track_caller]
    pub fn wait_for_raw(&self, bytes: &[u8]) {
        let written = |_: &Screen| self.terminal.lock().raw.windows(bytes.len()).any(|window| window == bytes);
        self.wait_until(&format!("the bytes {}", bytes.escape_ascii()), written);
    }

    /// Waits until the program has put exactly this text on the clipboard, through OSC 52.
    #[track_caller]
    pub fn wait_for_copy(&self, text: &str) {
        let copied = || self.terminal.lock().parser.callbacks().copied.clone();
        let found = poll(|| copied().filter(|copied| copied == text)).or_else(copied);
        assert_eq!(found.as_deref(), Some(text), "timed out waiting for a copy. The screen:\n{}", self.screen());
    }

    /// Whether the terminal echoes and edits lines, as a shell expects to find it.
    pub fn is_cooked(&self) -> bool {
        let flags = self.pty.get_termios().expect("the pty's modes").local_flags.bits();
        LocalModes::from_bits_retain(flags).contains(LocalModes::ECHO | LocalModes::ICANON)
    }

    /// Waits for the program and its output to end. Returns the exit code, or `None` if a signal ended it.
    #[track_caller]
    pub fn wait_exit(&mut self) -> Option<i32> {
        let status = poll(|| self.child.try_wait().expect("a child to wait for").filter(|_| self.reader.is_finished()));
        let Some(status) = status else { panic!("timed out waiting for the exit. The screen:\n{}", self.screen()) };
        status.signal().is_none().then_some(status.exit_code().cast_signed())
    }

    /// Presses Ctrl+Q and waits for the exit.
    #[track_caller]
    pub fn quit(&mut self) -> Option<i32> {
        self.press("ctrl+q");
        self.wait_exit()
    }
}

impl Drop for Tui {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal(Signal::KILL);
            drop(self.child.wait());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Color, Sandbox};

    #[test]
    fn a_program_is_seen_and_driven() {
        let sandbox = Sandbox::new("sh");
        let script = r"printf '\344\270\255 \033[31mname?\033[m'; read name; echo hello $name; stty size; printf '\033]52;c;aGk=\a'; exit 3";
        let mut tui = Tui::spawn(&sandbox.command(&["-c", script]), 40, 10);
        assert_eq!(tui.wait_for("name?"), (3, 0));
        assert_eq!(tui.screen().style_of("name?").fg, Color::Idx(1));
        tui.resize(50, 12);
        tui.submit("you");
        assert_eq!(tui.wait_exit(), Some(3));
        assert_eq!(tui.text(), "\u{4e2d} name?you\nhello you\n12 50");
        tui.wait_for_copy("hi");
        assert!(tui.is_cooked() && tui.screen().is_restored());
    }

    #[test]
    fn half_a_frame_is_never_seen() {
        let sandbox = Sandbox::new("sh");
        let script = r"printf 'old\033[?2026h new'; read _; printf '\033[?2026l'";
        let mut tui = Tui::spawn(&sandbox.command(&["-c", script]), 40, 10);
        tui.wait_for_raw(b"new");
        assert_eq!(tui.text(), "old");
        let pressed = Instant::now();
        tui.press("enter");
        assert!(tui.seen_at(crate::PATIENCE, |screen| screen.contains("old new")).unwrap() >= pressed);
        assert_eq!(tui.seen_at(crate::PATIENCE, |screen| screen.contains("never")), None);
    }
}
