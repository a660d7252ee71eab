//! Whose credentials these are. Asking first turns bad ones into a single, clear failure.

use std::time::Duration;

use super::Aws;
use super::credentials::RENEW;
use crate::trace::traced;
use crate::{Error, Request, Response, TransportError};

const PAUSES_MS: [u64; 4] = [0, 250, 750, 2000];

impl Aws {
    /// The id of the account that the credentials belong to.
    pub async fn account(&self) -> Result<String, Error> {
        self.credentials.get().await?;
        let request = Request {
            service: "sts".into(),
            scope: None,
            method: "POST".into(),
            path: "/".into(),
            headers: vec![("content-type".into(), "application/x-www-form-urlencoded".into())],
            body: b"Action=GetCallerIdentity&Version=2011-06-15".to_vec(),
            sensitive: false,
        };
        let mut why = String::new();
        // No component is running yet to decide on retries, so this one call has its own.
        for pause_ms in PAUSES_MS {
            if pause_ms > 0 {
                tokio::time::sleep(Duration::from_millis(pause_ms)).await;
            }
            why = match traced(|| "sts:GetCallerIdentity".into(), self.sign_and_send(&request))
                .await
            {
                Err(TransportError::Refused(why)) => return Err(Error::new("refused", why)),
                Err(error) => error.why().to_owned(),
                Ok(response) => match (element(&response, "Account"), element(&response, "Code")) {
                    (Some(account), _) if response.status == 200 => return Ok(account),
                    (_, Some(code)) if response.status < 429 && !code.contains("Throttl") => {
                        let message = element(&response, "Message").unwrap_or_default();
                        let message =
                            format!("AWS does not accept the credentials: {code}: {message}");
                        return Err(Error::new("credentials", message).with_hint(RENEW));
                    }
                    _ => format!("HTTP {}", response.status),
                },
            };
        }
        Err(Error::new("unavailable", format!("AWS (STS) did not answer: {why}"))
            .with_hint("check the network, the region and AWS_ENDPOINT_URL"))
    }
}

fn element(response: &Response, name: &str) -> Option<String> {
    // The real reply is a few hundred bytes. The bound keeps the parser's recursion shallow.
    let text =
        std::str::from_utf8(&response.body).ok().filter(|text| text.matches('<').count() < 100)?;
    let document = roxmltree::Document::parse(text).ok()?;
    document.descendants().find(|node| node.tag_name().name() == name)?.text().map(String::from)
}
