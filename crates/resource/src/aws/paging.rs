//! Lists that come in pages.

use std::collections::BTreeSet;

use crate::error::{Code, Error, Result};

/// These limits are far more than any quota allows. They end a list whose server hands out tokens
/// for ever, before its pages fill the memory of the component or of the host.
const MOST_PAGES: usize = 1_000;
const MOST_ITEMS: usize = 100_000;
const MOST_MEBIBYTES: usize = 32;

pub(crate) struct Page<T> {
    pub items: Vec<T>,
    /// The token for the next page.
    pub next: Option<String>,
    /// The size of the reply.
    pub bytes: usize,
}

/// Calls `page` with each token that it gives, and joins the items.
pub(crate) async fn all_pages<T>(
    action: &str,
    page: impl AsyncFn(Option<String>) -> Result<Page<T>>,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    let mut token = None;
    let mut earlier_tokens = BTreeSet::new();
    let mut total_bytes = 0;
    let reason = loop {
        let Page { items, next, bytes } = page(token).await?;
        all.extend(items);
        total_bytes += bytes;
        let Some(next) = next.filter(|next| !next.is_empty()) else { return Ok(all) };
        if !earlier_tokens.insert(next.clone()) {
            break "it gave the same token twice".to_owned();
        } else if earlier_tokens.len() >= MOST_PAGES {
            break format!("it has more than {MOST_PAGES} pages");
        } else if all.len() > MOST_ITEMS {
            break format!("it has more than {MOST_ITEMS} items");
        } else if total_bytes > MOST_MEBIBYTES << 20 {
            break format!("it has more than {MOST_MEBIBYTES} MiB");
        }
        token = Some(next);
    };
    Err(Error::new(Code::Unavailable, format!("{action} never reached its last page: {reason}"))
        .hint("check the endpoint and any proxy in between"))
}
