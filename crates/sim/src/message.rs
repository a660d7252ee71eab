//! HTTP messages as plain values.

use percent_encoding::percent_decode_str;

/// One request to the cloud.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The signing name, such as `eks`.
    pub service: String,
    /// The HTTP method, in upper case.
    pub method: String,
    /// The percent-encoded path, with its query.
    pub path: String,
    /// Header names, in any letter case, and their values.
    pub headers: Vec<(String, String)>,
    /// The body, empty if there is none.
    pub body: Vec<u8>,
}

/// The cloud's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// Header names, in lower case, and their values.
    pub headers: Vec<(String, String)>,
    /// JSON or XML, as the service has it.
    pub body: Vec<u8>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub(crate) fn path_and_query(&self) -> (&str, &str) {
        self.path.split_once('?').unwrap_or((&self.path, ""))
    }
}

impl Response {
    pub(crate) fn new(status: u16, content_type: &str, request_id: &str, body: String) -> Response {
        let headers = vec![
            ("content-type".into(), content_type.into()),
            ("x-amzn-requestid".into(), request_id.into()),
        ];
        Response { status, headers, body: body.into_bytes() }
    }
}

pub(crate) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Splits a query or a form. A bare `+` is a space, which catches clients that don't escape it.
pub(crate) fn decode_pairs(text: &str) -> Vec<(String, String)> {
    let part = |text: &str| decode(&text.replace('+', " "));
    text.split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| (part(name), part(value)))
        .collect()
}
