//! The manual page, made from the same definitions as `--help`.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

const ENVIRONMENT: &[(&str, &str)] = &[
    ("BENCHMATE_HOME", "The workspace directory, with config.toml, keys and sessions. The default is ~/.benchmate."),
    ("BENCHMATE_API_KEY", "The key for the server given with --base-url."),
    ("QWEN_API_KEY, DASHSCOPE_API_KEY, OPENROUTER_API_KEY, OPENAI_API_KEY, ANTHROPIC_API_KEY", "Providers' keys."),
    ("SERPER_API_KEY, JINA_API_KEY", "Keys for the web tools."),
    ("OLLAMA_HOST", "Ollama's address."),
    ("PW_TOKEN, PW_API_URL, PW_BRAIN_URL", "The same as --token, --api-url and --brain."),
    ("BENCHMATE_DEBUG, PW_DEBUG", "The same as --debug."),
    ("BENCHMATE_NATIVE_TOOLS, PW_NATIVE_TOOLS", "1 forces the server's own tool calls, and 0 calls written as text."),
    ("NO_COLOR", "Switches colours off."),
];

const EXIT_STATUS: &[(&str, &str)] = &[
    ("0", "Success."),
    ("1", "benchmate ast found nothing, or benchmate doctor found that the agent can't work."),
    ("2", "Bad usage or settings, or the model can't be reached."),
    (
        "3",
        "The model failed during a headless run, or the run ended short of its task or could not record its changes.",
    ),
    ("130", "Interrupted."),
];

/// Prints one page that covers every subcommand.
pub fn print(command: Command) -> io::Result<()> {
    let mut sections = Roff::new();
    sections.control("SH", ["COMMANDS"]);
    describe_subcommands(&mut sections, &command, "benchmate");
    for (title, entries) in [("ENVIRONMENT", ENVIRONMENT), ("EXIT STATUS", EXIT_STATUS)] {
        sections.control("SH", [title]);
        for (name, meaning) in entries {
            describe(&mut sections, name, meaning);
        }
    }
    let (page, mut out) = (Man::new(command), io::stdout().lock());
    page.render_title(&mut out)?;
    page.render_name_section(&mut out)?;
    page.render_synopsis_section(&mut out)?;
    page.render_options_section(&mut out)?;
    out.write_all(sections.render().as_bytes())
}

fn describe(page: &mut Roff, term: &str, meaning: &str) {
    page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}

fn describe_subcommands(page: &mut Roff, command: &Command, prefix: &str) {
    for subcommand in command.get_subcommands() {
        let name = format!("{prefix} {}", subcommand.get_name());
        if subcommand.has_subcommands() {
            describe_subcommands(page, subcommand, &name);
            continue;
        }
        let usage = subcommand.clone().bin_name(name).disable_help_flag(true).render_usage().to_string();
        describe(page, usage.trim_start_matches("Usage: "), &subcommand.get_about().unwrap_or_default().to_string());
        page.control("RS", []);
        for argument in subcommand.get_arguments() {
            let term = argument
                .get_long()
                .map_or_else(|| argument.get_id().as_str().to_uppercase(), |long| format!("--{long}"));
            describe(page, &term, &argument.get_help().unwrap_or_default().to_string());
        }
        page.control("RE", []);
    }
}
