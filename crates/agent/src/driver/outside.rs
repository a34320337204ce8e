//! Which agent the session is with, and the life of an outside one.

use std::collections::BTreeMap;
use std::sync::Arc;

use benchmate_workspace::Source;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Driver;
use crate::end::End;
use crate::outside::table::{self, Entry, OWN};
use crate::outside::{Launch, OutsideAgent, OutsideTurn, Ready, Reporter, Setup, Steps};
use crate::session::AgentWish;
use crate::session::record::Record;
use crate::turn_context::TurnContext;
use crate::{AgentInfo, ConnectionState, Ending, Event, Prompt, SessionChoice};

#[derive(Default)]
pub(super) struct Outside {
    launch: Option<Launch>,
    /// The `agent` setting as last seen. While that stays the same, the agent of the session goes on to the next.
    configured: Option<String>,
    running: Option<Running>,
    /// The user's choices among the agent's options, which outlive its program.
    choices: BTreeMap<String, String>,
    stopping: JoinSet<()>,
}

struct Running {
    agent: Box<dyn OutsideAgent>,
    entry: Entry,
    steps: Steps,
}

impl Outside {
    pub fn new(launch: Option<Launch>) -> Outside {
        Outside { launch, ..Outside::default() }
    }

    pub fn stop(&mut self) {
        if let Some(running) = self.running.take() {
            self.stopping.spawn(running.agent.stop());
        }
    }

    pub async fn shutdown(mut self) {
        self.stop();
        while self.stopping.join_next().await.is_some() {}
    }
}

impl Driver {
    fn configured_agent(&self) -> Option<String> {
        self.scope.settings().agent.clone().filter(|name| name != OWN && self.outside.launch.is_some())
    }

    /// For the first session, where `--agent` also limits which one `-c` finds.
    pub(super) fn first_wish(&mut self) -> AgentWish {
        self.outside.configured = self.configured_agent();
        AgentWish { agent: self.configured_agent(), is_firm: self.scope.settings().source("agent") == Source::Flag }
    }

    pub(super) fn same_agent(&self) -> AgentWish {
        AgentWish { agent: self.session.agent.clone(), is_firm: false }
    }

    /// `/agent NAME`.
    pub(super) fn set_agent(&mut self, name: String) {
        let agent = Some(name).filter(|name| name != OWN);
        let program = |entry: Entry| entry.program(&self.scope.settings(), &self.scope.root);
        match agent.as_ref().map(|name| self.entry(name).and_then(program)) {
            _ if agent == self.session.agent => {
                (self.emit)(Event::info("The conversation is with that agent already."))
            }
            Some(Err(error)) => (self.emit)(Event::error(error)),
            _ => self.open(&SessionChoice::New, &AgentWish { agent, is_firm: false }),
        }
    }

    /// Has the session's agent take up the settings. Where they now name another, a conversation that hasn't begun
    /// goes to that one.
    pub(super) fn follow_settings(&mut self) {
        let configured = self.configured_agent();
        let is_new = std::mem::replace(&mut self.outside.configured, configured.clone()) != configured;
        if is_new && configured != self.session.agent && self.session.conversation.messages.is_empty() {
            return self.open(&SessionChoice::New, &AgentWish { agent: configured, is_firm: false });
        }
        let Some(name) = self.session.agent.clone() else { return self.connection.follow_settings(&self.scope) };
        let entry = self.entry(&name);
        if self.outside.running.as_ref().is_some_and(|running| Ok(&running.entry) == entry.as_ref()) {
            return;
        }
        self.outside.stop();
        // A script's first prompt is already on its way, and starts it.
        if self.approver.interactive {
            let started = entry.and_then(|entry| self.launch(entry));
            started.unwrap_or_else(|error| (self.emit)(Event::Connection(ConnectionState::Failed(error))));
        }
    }

    /// For a session that has replaced one with the agent `earlier`.
    pub(super) fn change_agent(&mut self, earlier: Option<&str>) {
        self.outside.stop();
        if self.session.agent.as_deref() != earlier {
            self.outside.choices.clear();
            self.connection.leave();
            let info = |name| Box::new(AgentInfo { name, ..AgentInfo::default() });
            (self.emit)(Event::Agent(self.session.agent.clone().map(info)));
        }
        if self.session.agent.is_none() {
            self.scope.mcp.retry();
        }
        self.follow_settings();
    }

    /// An outside agent can't be made to forget a part of the conversation, so it starts anew and is told the rest.
    pub(super) fn drop_agents_memory(&mut self) {
        self.outside.stop();
        if self.session.conversation.heard.is_some() {
            self.session.record(Record::Heard(None));
        }
    }

    pub(super) fn choose(&mut self, option: String, value: String) {
        self.outside.choices.insert(option.clone(), value.clone());
        if let Some(running) = &self.outside.running {
            running.agent.choose(option, value);
        }
    }

    pub(super) fn sign_in(&mut self, method: &str) {
        if !self.outside.running.as_ref().is_some_and(|running| running.agent.sign_in(method)) {
            self.outside.stop();
            self.follow_settings();
        }
    }

    fn entry(&self, name: &str) -> Result<Entry, String> {
        table::find(&self.scope.workspace, &self.scope.settings(), name)
    }

    /// What the repository supplies to the session's outside agent.
    pub(super) fn supplied_to_agent(&self) -> Vec<String> {
        let entry = self.session.agent.as_ref().and_then(|name| self.entry(name).ok());
        entry.map(|entry| entry.supplied_by(&self.scope.root)).unwrap_or_default()
    }

    fn launch(&mut self, entry: Entry) -> Result<(), String> {
        let launch = self.outside.launch.ok_or_else(|| format!("{} can't be used from here.", entry.title))?;
        let supplied = entry.supplied_by(&self.scope.root);
        if !supplied.is_empty() && !self.scope.chat && !self.scope.trust().is_trusted() {
            let supplied = supplied.join("; ");
            return Err(format!(
                "This project has {supplied}. It starts once you trust the project: /trust, or --trust."
            ));
        }
        let (reporter, steps) = Reporter::new(self.emit.clone(), self.scope.secrets.clone());
        let agent = launch(Setup {
            entry: entry.clone(),
            access: self.context(&CancellationToken::new()).access.clone(),
            reporter,
            servers: self.scope.mcp.wanted(),
            resume: self.session.conversation.heard.as_ref().map(|heard| heard.session.clone()),
            choices: self.outside.choices.clone(),
        })?;
        self.outside.running = Some(Running { agent, entry, steps });
        Ok(())
    }

    /// Starts the agent if it doesn't run, and waits for it.
    pub(super) async fn prepare_agent(&mut self, context: &TurnContext) -> Result<Ready, End> {
        self.settle_trust(&context.access).await;
        if self.outside.running.as_ref().is_none_or(|running| running.agent.has_failed()) {
            self.outside.stop();
            let entry = self.entry(self.session.agent.as_deref().unwrap_or(OWN));
            entry.and_then(|entry| self.launch(entry)).map_err(|error| End::new(Ending::Preflight, error))?;
        }
        self.outside.running.as_ref().ok_or_else(End::interrupted)?.agent.ready().await
    }

    pub(super) async fn outside_turn(&mut self, ready: Ready, prompts: Vec<Prompt>, context: &Arc<TurnContext>) -> End {
        let Some(Running { agent, entry, steps }) = &mut self.outside.running else { return End::interrupted() };
        let (session, checker) = (&mut self.session, &mut self.checker);
        OutsideTurn { session, checker, context, agent: &**agent, name: &entry.name, ready }.run(prompts, steps).await
    }
}
