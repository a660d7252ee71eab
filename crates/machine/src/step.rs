//! What a machine asks for and what it is told. These mirror `wit/provider.wit`.

/// An unsigned request.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Request {
    /// The service that the host should address.
    pub service: String,
    /// The cluster or bucket, for services addressed by one.
    pub scope: Option<String>,
    /// The HTTP method.
    pub method: String,
    /// Percent-encoded path and query.
    pub path: String,
    /// Header names and values.
    pub headers: Vec<(String, String)>,
    /// The body, empty if there is none.
    pub body: Vec<u8>,
    /// Whether the body or its reply holds secrets.
    pub sensitive: bool,
}

/// What a server answered.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// Header names and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// The first header called `name`, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, v)| v.as_str())
    }
}

/// Why there is no response.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TransportError {
    /// The request never left.
    NotSent(String),
    /// The request may have taken effect.
    NoReply(String),
    /// The host will never send it.
    Refused(String),
}

/// The outcome of one request.
pub type Reply = Result<Response, TransportError>;

/// What the caller must do next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Next<T> {
    /// Send these and reply to each in order.
    Http(Vec<Request>),
    /// Wait this many milliseconds.
    Sleep(u64),
    /// Nothing: this is the result.
    Done(T),
}

/// How much a note matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Replaces the note before it.
    Progress,
    /// Should stay on screen.
    Warning,
}

/// A line for the person watching.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// How much it matters.
    pub level: Level,
    /// One line of text.
    pub text: String,
}

/// The result of one advance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step<T> {
    /// What to do next.
    pub next: Next<T>,
    /// Notes made since the last step.
    pub notes: Vec<Note>,
}
