//! The REST-JSON protocol, which EKS speaks.

use ekstep_machine::{Io, Request, Response};
use serde_json::Value;

use super::paging::{Page, all_pages};
use super::{Retry, encode, exchange, exchange_with, fault, optional};
use crate::error::{Code, Error, Result};
use crate::json::plain;

/// Stands in for the name of an error where an emulator lacks the operation.
const UNKNOWN_ROUTE: &str = "UnknownRoute";
/// The words in which an emulator says that it lacks an operation.
pub const NO_ROUTE: &str = "No route for";

/// One call to EKS, which has not been sent yet.
#[derive(Clone)]
pub struct Rest {
    action: String,
    request: Request,
}

impl Rest {
    /// Prepares a call. `action` names it in errors. `path` must already be encoded.
    pub fn eks(action: impl Into<String>, method: &str, path: String) -> Self {
        let request =
            Request { service: "eks".into(), method: method.into(), path, ..Request::default() };
        Rest { action: action.into(), request }
    }

    /// Adds a query parameter, and encodes its value.
    pub fn query(mut self, key: &str, value: &str) -> Self {
        let joint = if self.request.path.contains('?') { '&' } else { '?' };
        self.request.path += &format!("{joint}{key}={}", encode(value));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: &Value) -> Self {
        self.request.headers = vec![("content-type".into(), "application/json".into())];
        self.request.body = body.to_string().into_bytes();
        self
    }

    /// Sends it. A body that `decode` cannot use is a passing fault, like a cut connection.
    pub async fn fetch<T>(self, io: &Io, decode: &dyn Fn(Value) -> Option<T>) -> Result<T> {
        let decode = |response: &Response| decode(parse(response)?);
        exchange(io, &self.action, self.request, &decode).await
    }

    /// Sends it for its effect alone. For a removal, finding nothing is that effect.
    pub async fn send(self, io: &Io) -> Result<()> {
        let removes = self.request.method == "DELETE";
        match self.fetch(io, &Some).await {
            Err(error) if removes && error.code == Code::NotFound => Ok(()),
            other => other.map(drop),
        }
    }

    /// The items under `key` of every page.
    pub async fn pages(self, io: &Io, key: &str) -> Result<Vec<Value>> {
        self.pages_of(io, key, &|item| Some(item.clone())).await
    }

    /// The same, decoded. A page with an item that `decode` cannot use is a passing fault: leaving
    /// the item out would make an object look absent.
    pub async fn pages_of<T>(
        self,
        io: &Io,
        key: &str,
        decode: &dyn Fn(&Value) -> Option<T>,
    ) -> Result<Vec<T>> {
        self.pages_with(io, key, decode, fault::classify).await
    }

    /// A listing that is a POST has its paging parameters in its body.
    fn paging(self, key: &str, value: Value) -> Self {
        match serde_json::from_slice(&self.request.body) {
            Ok(Value::Object(mut body)) => {
                body.insert(key.into(), value);
                self.body(&body.into())
            }
            _ => self.query(key, &plain(&value)),
        }
    }

    async fn pages_with<T>(
        self,
        io: &Io,
        key: &str,
        decode: &dyn Fn(&Value) -> Option<T>,
        classify: fn(&str, &Response) -> Error,
    ) -> Result<Vec<T>> {
        let first = self.paging("maxResults", 100.into());
        let page = async |token: Option<String>| {
            let request = token
                .into_iter()
                .fold(first.clone(), |it, token| it.paging("nextToken", token.into()));
            let decode = |response: &Response| {
                let body = parse(response)?;
                Some(Page {
                    items: body[key].as_array()?.iter().map(decode).collect::<Option<_>>()?,
                    next: body["nextToken"].as_str().map(String::from),
                    bytes: response.body.len(),
                })
            };
            exchange_with(io, &request.action, request.request, &decode, classify, Retry::Always)
                .await
        };
        all_pages(&first.action, page).await
    }

    /// Like `pages`, for a look-up that only informs a check. An emulator may lack it, and then
    /// the check is skipped with a warning.
    pub async fn catalogue(self, io: &Io, key: &str) -> Result<Option<Vec<Value>>> {
        let action = self.action.clone();
        let listed = self.pages_if_served(io, key).await?;
        if listed.is_none() {
            io.warn(format!("this endpoint has no {action}, so versions are not checked"));
        }
        Ok(listed)
    }

    /// Like `pages`, but gives nothing if the endpoint is an emulator that lacks the operation.
    pub async fn pages_if_served(self, io: &Io, key: &str) -> Result<Option<Vec<Value>>> {
        let classify = |action: &str, reply: &Response| {
            if is_unknown_route(reply) {
                return Error::new(Code::Rejected, format!("this endpoint has no {action}"))
                    .with(|details| details.cloud_code = Some(UNKNOWN_ROUTE.into()));
            }
            fault::classify(action, reply)
        };
        match self.pages_with(io, key, &|item| Some(item.clone()), classify).await {
            Err(error) if error.cloud_code() == UNKNOWN_ROUTE => Ok(None),
            listed => Ok(Some(optional(listed)?.unwrap_or_default())),
        }
    }

    /// The strings under `key` of every page.
    pub async fn names(self, io: &Io, key: &str) -> Result<Vec<String>> {
        self.pages_of(io, key, &|item| item.as_str().map(String::from)).await
    }
}

fn parse(response: &Response) -> Option<Value> {
    let mut body = match response.body.as_slice() {
        [] => Value::Null,
        bytes => serde_json::from_slice(bytes).ok()?,
    };
    drop_nulls(&mut body);
    Some(body)
}

/// How emulators answer an operation that they lack. AWS would name its error, and never thus.
fn is_unknown_route(reply: &Response) -> bool {
    let says_so = reply.status == 400 && String::from_utf8_lossy(&reply.body).contains(NO_ROUTE);
    says_so
        || (matches!(reply.status, 404 | 405 | 501) && reply.header("x-amzn-errortype").is_none())
}

/// AWS means the same by a null member as by none, in requests and in replies.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

/// Makes a request body, leaving out null members and empty top-level lists and maps, some of
/// which AWS refuses.
pub fn compact(mut body: Value) -> Value {
    drop_nulls(&mut body);
    if let Value::Object(members) = &mut body {
        members.retain(|_, member| !is_empty(member));
    }
    body
}

/// Whether the value is a list or a mapping with nothing in it.
pub fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|m| m.is_empty())
}
