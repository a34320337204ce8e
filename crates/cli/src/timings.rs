//! Under `--debug`, a line for each piece of work as it ends, with the time that it took.

use benchmate_agent::Scope;
use benchmate_workspace::append_private;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::layer::SubscriberExt;

/// The lines go with the other debug output: to standard error, or to a file if the terminal `is_taken`. Without
/// `--debug` nothing listens, and a span costs one comparison.
pub fn report(scope: &Scope, is_taken: bool) {
    if !scope.settings().debug {
        return;
    }
    let writer = match is_taken.then(|| append_private(&scope.workspace.debug_log())) {
        Some(Ok(file)) => BoxMakeWriter::new(file),
        // The agent opens the same file, and tells the user.
        Some(Err(_)) => return,
        None => BoxMakeWriter::new(std::io::stderr),
    };
    let lines = tracing_subscriber::fmt().with_max_level(Level::DEBUG).with_span_events(FmtSpan::CLOSE);
    let lines = lines.with_level(false).with_target(false).log_internal_errors(false).with_writer(writer).finish();
    // What libraries trace may hold keys.
    let own = lines.with(Targets::new().with_target("benchmate", Level::DEBUG));
    // A process that runs several turns has it from the first.
    let _ = tracing::subscriber::set_global_default(own);
}
