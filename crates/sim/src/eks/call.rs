//! Finds a request's operation and takes the request apart.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Eks;
use crate::error::{Refusal, Result, require};
use crate::message::{Request, decode, decode_pairs};
use crate::world::World;

/// Carries out an operation. It must make every check before it changes anything. Members of the
/// result that are null are left out of the response.
type Run = fn(&mut Eks, &mut World, &Call) -> Result<Value>;

/// One operation of the API.
pub(super) struct Route {
    /// Its name in the API model and in IAM.
    pub action: &'static str,
    method: &'static str,
    /// The path, with `*` for each label.
    path: &'static str,
    query: &'static [&'static str],
    pub takes_token: bool,
    pub run: Run,
}

impl Route {
    pub const fn new(
        action: &'static str,
        method: &'static str,
        path: &'static str,
        run: Run,
    ) -> Route {
        Route { action, method, path, query: &[], takes_token: false, run }
    }

    /// Names the query parameters that the operation accepts.
    pub const fn query(self, query: &'static [&'static str]) -> Route {
        Route { query, ..self }
    }

    /// Makes the operation idempotent under a `clientRequestToken`.
    pub const fn with_token(self) -> Route {
        Route { takes_token: true, ..self }
    }

    fn matches(&self, method: &str, segments: &[&str]) -> bool {
        let fits = |(pattern, segment): (&str, &&str)| match pattern {
            "*" => !segment.is_empty(),
            literal => literal == *segment,
        };
        self.method == method
            && self.path.split('/').count() == segments.len()
            && self.path.split('/').zip(segments).all(fits)
    }
}

/// A request whose operation is known.
#[derive(Clone)]
pub(super) struct Call {
    /// The decoded path, which scopes request tokens and page tokens.
    pub path: String,
    pub body: Map<String, Value>,
    labels: Vec<String>,
    query: Vec<(String, String)>,
}

impl Call {
    pub fn route<'a>(
        mut routes: impl Iterator<Item = &'a Route>,
        request: &Request,
    ) -> Result<(&'a Route, Call)> {
        let (path, query) = request.path_and_query();
        // Splitting comes before decoding, so an ARN with a bare slash matches no route.
        let segments: Vec<&str> = path.split('/').collect();
        let route = routes.find(|route| route.matches(&request.method, &segments));
        // AWS answers an unknown route with a 403, which no client mistakes for "already deleted".
        let route = route.ok_or_else(|| {
            Refusal::denied("Unable to determine service/operation name to be authorized")
        })?;
        let labels = route.path.split('/').zip(&segments).filter(|(pattern, _)| *pattern == "*");
        let labels = labels.map(|(_, segment)| decode(segment)).collect();

        let query = decode_pairs(query);
        for (name, _) in &query {
            require!(route.query.contains(&name.as_str()), "Unknown query parameter '{name}'.");
        }
        let body = match request.body.as_slice() {
            [] => Map::new(),
            bytes => serde_json::from_slice(bytes).map_err(|error| {
                let message = format!("The body is not a JSON object: {error}");
                Refusal::new(400, "SerializationException", message)
            })?,
        };
        require!(route.method == "POST" || body.is_empty(), "This operation takes no body.");
        Ok((route, Call { path: decode(path), body, labels, query }))
    }

    /// The same call with these members of its body as query parameters too. A list that is posted
    /// is paged by its body.
    pub fn with_query_from_body(&self, names: &[&str]) -> Call {
        let param = |name: &&str| {
            let value = self.body.get(*name)?;
            Some((
                (*name).to_owned(),
                value.as_str().map_or_else(|| value.to_string(), String::from),
            ))
        };
        Call { query: names.iter().filter_map(param).collect(), ..self.clone() }
    }

    /// The path label at this position, counted from 0.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }

    pub fn params<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn param<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.params(name).next()
    }

    /// A boolean query parameter, false if it is absent.
    pub fn flag(&self, name: &str) -> Result<bool> {
        let value = self.param(name).unwrap_or("false");
        value.parse().map_err(|_| Refusal::invalid(format!("{name} must be true or false.")))
    }

    /// Whether a filter, which may be absent or repeated, lets this value through.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.param(name).is_none() || self.params(name).any(|wanted| wanted == value)
    }

    /// The body as an input type. These all deny unknown fields, so that a client's typo shows.
    pub fn input<T: DeserializeOwned>(&self) -> Result<T> {
        input(&self.body)
    }
}

pub(super) fn input<T: DeserializeOwned>(body: &Map<String, Value>) -> Result<T> {
    T::deserialize(body)
        .map_err(|error| Refusal::invalid(format!("The request is not valid: {error}")))
}
