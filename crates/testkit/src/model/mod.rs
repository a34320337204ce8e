//! An HTTP server on loopback that answers from a script and records what it is asked.

mod reply;
mod request;

use std::collections::VecDeque;
use std::io::BufReader;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;
use serde_json::json;

pub use self::reply::{Hold, Reply};
pub use self::request::Request;
use crate::poll;

type Answer = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Route {
    method: String,
    path: String,
    answer: Answer,
}

#[derive(Default)]
struct Server {
    script: Mutex<VecDeque<Reply>>,
    fallback: Option<Answer>,
    routes: Mutex<Vec<Route>>,
    requests: Mutex<Vec<Request>>,
    calls_made: AtomicUsize,
    stopped: AtomicBool,
}

/// A scripted model server. It speaks Chat Completions, takes routes for anything else, and stops when dropped.
pub struct Model {
    address: SocketAddr,
    server: Arc<Server>,
}

impl Model {
    /// The one model that the server lists.
    pub const NAME: &str = "mock-model";

    /// Gives each Chat Completions request the next reply, and an error once there is none.
    pub fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::listen(Server { script: Mutex::new(replies.into_iter().collect()), ..Server::default() })
    }

    /// Computes the reply to each Chat Completions request for which none was pushed.
    pub fn with(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(Server { fallback: Some(Arc::new(answer)), ..Server::default() })
    }

    fn listen(server: Server) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port");
        let model = Self { address: listener.local_addr().expect("a bound address"), server: Arc::new(server) };
        let server = Arc::clone(&model.server);
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !server.stopped.load(Ordering::SeqCst)).flatten() {
                let server = Arc::clone(&server);
                thread::spawn(move || server.converse(&stream));
            }
        });
        model
    }

    /// Adds a reply to the script.
    pub fn push(&self, reply: Reply) {
        self.server.script.lock().push_back(reply);
    }

    /// Answers `path`, whatever its query; a final `*` matches any rest. Later routes win, also over built-in ones.
    pub fn route(&self, method: &str, path: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.server.routes.lock().push(Route { method: method.into(), path: path.into(), answer: Arc::new(answer) });
    }

    /// Answers a route with these replies in order, and then with the last again.
    pub fn script(&self, method: &str, path: &str, replies: impl IntoIterator<Item = Reply>) {
        let replies: Vec<_> = replies.into_iter().collect();
        let next = AtomicUsize::new(0);
        self.route(method, path, move |_| replies[next.fetch_add(1, Ordering::SeqCst).min(replies.len() - 1)].clone());
    }

    /// `http://127.0.0.1:PORT`.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The address for `--base-url`.
    pub fn base_url(&self) -> String {
        self.origin() + "/v1"
    }

    /// The Chat Completions requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.server.requests.lock().iter().filter(|request| request.is_completion()).cloned().collect()
    }

    /// Every request so far.
    pub fn all_requests(&self) -> Vec<Request> {
        self.server.requests.lock().clone()
    }

    /// The requests so far to a path, matched as in [`Model::route`].
    pub fn requests_to(&self, path: &str) -> Vec<Request> {
        self.server.requests.lock().iter().filter(|request| request.is_to(path)).cloned().collect()
    }

    /// Waits for the Chat Completions request with this index, from 0.
    #[track_caller]
    pub fn wait_for_request(&self, index: usize) -> Request {
        let Some(request) = poll(|| self.requests().into_iter().nth(index)) else {
            let paths: Vec<_> = self.all_requests().into_iter().map(|request| request.path).collect();
            panic!("timed out waiting for request {index}; the server saw {paths:?}");
        };
        request
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.stopped.store(true, Ordering::SeqCst);
        // The listener only looks at the flag when a connection wakes it.
        drop(TcpStream::connect(self.address));
    }
}

impl Server {
    /// Serves one connection until either side ends it.
    fn converse(&self, stream: &TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::new(stream);
        loop {
            let request = Request::read(&mut reader).filter(|_| !self.stopped.load(Ordering::SeqCst))?;
            self.requests.lock().push(request.clone());
            let reusable = self.reply_to(&request).send(&request, stream, self);
            request.mark_answered();
            reusable.ok().filter(|&reusable| reusable && request.header("connection") != Some("close"))?;
        }
    }

    fn reply_to(&self, request: &Request) -> Reply {
        let matches = |route: &&Route| route.method.eq_ignore_ascii_case(&request.method) && request.is_to(&route.path);
        let routed = self.routes.lock().iter().rfind(matches).map(|route| Arc::clone(&route.answer));
        if let Some(answer) = routed {
            answer(request)
        } else if request.is_completion() {
            let scripted = self.script.lock().pop_front();
            (scripted.or_else(|| Some(self.fallback.as_ref()?(request))))
                .unwrap_or_else(|| Reply::error(400, "the script has no reply left"))
        } else if request.is_to("/v1/models") {
            Reply::json(json!({"object": "list", "data": [{"id": Model::NAME, "object": "model"}]}))
        } else {
            Reply::error(404, "no such route")
        }
    }
}

/// A loopback port that refuses connections, and that no other test can take meanwhile.
pub struct DeadAddress {
    /// An accepted connection keeps the port bound after its listener has gone.
    holder: TcpStream,
    _peer: TcpStream,
}

impl DeadAddress {
    /// Holds a port until this is dropped.
    pub fn reserve() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port");
        let address = listener.local_addr().expect("a bound address");
        let peer = TcpStream::connect(address).expect("a loopback connection");
        let holder = listener.accept().expect("that connection").0;
        drop(listener);
        // A child that another test is just starting shares the listener for a moment.
        crate::wait_until("the port to close", || TcpStream::connect(address).is_err());
        Self { holder, _peer: peer }
    }

    /// `http://127.0.0.1:PORT`.
    pub fn origin(&self) -> String {
        format!("http://{}", self.holder.local_addr().expect("a bound address"))
    }
}
