//! One session of our own agent, as the server sees it.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use benchmate_acp::server::{Model, Served, SlashCommand};
use benchmate_agent::connect::{self, Choice, Connection};
use benchmate_agent::{Agent, Backend, Command, Editor, Event, Options, Scope, SessionChoice};

/// The slash commands that the agent itself understands: name, what may follow, and description.
const COMMANDS: [(&str, &str, &str); 9] = [
    ("plan", "task", "Plan without changing anything"),
    ("build", "note", "Leave plan mode, and carry the plan out"),
    ("init", "note", "Write the project's rules file"),
    ("add", "paths", "Add files or folders to the conversation"),
    ("check", "command", "Run the project's check, or name it"),
    ("compact", "focus", "Summarise the conversation to make room"),
    ("context", "", "Show what fills the context window"),
    ("stats", "", "Show tokens, cost and speed"),
    ("export", "file", "Write the session as Markdown"),
];

pub struct Session {
    agent: Agent,
    scope: Arc<Scope>,
    /// The one that it began with.
    connection: Connection,
    /// Those that were listed, by the id of their model.
    listed: Arc<OnceLock<HashMap<String, Connection>>>,
}

impl Session {
    pub fn start(
        scope: Arc<Scope>,
        connection: Connection,
        session: SessionChoice,
        events: Arc<dyn Fn(Event) + Send + Sync>,
    ) -> Self {
        let notices = events.clone();
        scope.project.subscribe(move |event| {
            if let benchmate_project::Event::Notice(text) = event {
                notices(Event::warning(text));
            }
        });
        let (host, options) = (scope.host.clone(), Options { interactive: true, session, ..Options::default() });
        let agent = Agent::start(scope.clone(), options, move |event| {
            if matches!(event, Event::TurnEnded(_)) {
                host.let_go_of_editors_text();
            }
            events(event);
        });
        Self { agent, scope, connection, listed: Arc::default() }
    }
}

impl Backend for Session {
    fn send(&self, command: Command) {
        self.agent.send(command);
    }

    fn shutdown(&self) -> Pin<Box<dyn Future<Output = Vec<String>> + Send + '_>> {
        Box::pin(async {
            let mut errors = self.agent.shutdown().await;
            errors.extend(
                tokio::task::block_in_place(|| self.scope.project.flush()).err().map(|error| error.to_string()),
            );
            errors
        })
    }
}

impl Served for Session {
    fn commands(&self) -> Vec<SlashCommand> {
        let command = |name: &str, hint: &str, description: &str| SlashCommand {
            name: name.to_owned(),
            description: description.to_owned(),
            hint: (!hint.is_empty()).then(|| hint.to_owned()),
        };
        let custom = self.scope.custom_commands().into_iter().filter(|it| COMMANDS.iter().all(|own| own.0 != it.name));
        let custom = custom.map(|it| command(&it.name, "arguments", &it.description));
        COMMANDS.iter().map(|(name, hint, description)| command(name, hint, description)).chain(custom).collect()
    }

    fn models(&self) -> Pin<Box<dyn Future<Output = Vec<Model>> + Send>> {
        let (scope, current, listed) = (self.scope.clone(), self.connection.clone(), self.listed.clone());
        Box::pin(async move {
            let settings = scope.settings();
            let name = async {
                match current.model.clone() {
                    Some(name) => name,
                    None => connect::model_of(current.clone()).await.unwrap_or_else(|_| "default".to_owned()),
                }
            };
            let (listing, name) = tokio::join!(connect::list(&scope.workspace, &settings, Some(&current)), name);
            let (same, others): (Vec<_>, Vec<_>) = listing.choices.into_iter().partition(|it| it.is(&current, &name));
            let about = |choice: &Choice| choice.info.description();
            let first = (model(&current, &name, same.first().map(about).unwrap_or_default()), current);
            let others = others.iter().map(|it| (model(&it.connection, it.name(), about(it)), it.connection.clone()));
            let all: Vec<_> = [first].into_iter().chain(others).collect();
            listed
                .get_or_init(|| all.iter().map(|(model, connection)| (model.id.clone(), connection.clone())).collect());
            all.into_iter().map(|(model, _)| model).collect()
        })
    }

    fn switch_model(&self, id: &str) {
        if let Some(connection) = self.listed.get().and_then(|listed| listed.get(id)) {
            self.agent.switch_model(connection.clone());
        }
    }

    fn follow_editor(&self, editor: Box<dyn Editor>) {
        self.scope.follow_editor(editor);
    }
}

/// The id stays the same from run to run, since an editor may remember it.
fn model(connection: &Connection, name: &str, about: String) -> Model {
    let slot = connection.slot.map(|slot| format!("@{slot}")).unwrap_or_default();
    let description = if about.is_empty() { connection.name.clone() } else { format!("{}: {about}", connection.name) };
    Model { id: format!("{}/{name}{slot}", connection.name), name: name.to_owned(), description }
}
