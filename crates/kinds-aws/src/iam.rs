//! What the kinds in IAM share.
//!
//! IAM is global, and the ownership tags name no region. So a further tag does, and a resource that
//! the same stack and stage have made from another region counts as somebody else's.

use ekstep_resource::aws::api::{ApiRequest, IAM};
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::facts::Marks;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::{Ownership, Tags};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::ec2;
use crate::model::check_signs;
use crate::plan::Plan;
use crate::tagging::{REGION, Tagger};

pub(crate) const ROOT_PATH: &str = "/";

/// The region that the call is made from. `earlier` is that of the last look.
pub(crate) async fn home(call: &Call, earlier: Option<&String>) -> Result<String> {
    ec2::region(&call.io, call.options.region.as_ref().or(earlier).map(String::as_str)).await
}

/// The tags that say whose a resource is, as seen from the region `home`.
pub(crate) fn seen_from(home: &str, ownership: &Ownership, tags: &Tags) -> Tags {
    match tags.get(REGION) {
        Some(region) if region != home => ownership.made_in(region, tags),
        _ => tags.clone(),
    }
}

/// `home` is nothing for attributes that came without their look at the cloud.
pub(crate) fn marks(home: Option<&String>, ownership: &Ownership, tags: &Tags) -> Marks {
    Marks::Tags(home.map_or_else(|| tags.clone(), |home| seen_from(home, ownership, tags)))
}

/// IAM finds a name in any letter case. Under two spellings, one object would pass for two, and
/// deleting the old one would delete both.
pub(crate) fn require_spelling(noun: &str, asked: &str, found: &str) -> Result<()> {
    if asked == found {
        return Ok(());
    }
    let message = format!("IAM ignores the letter case of names, and has the {noun} {found}");
    Err(Error::new(Code::Conflict, message).hint(format!("write `{found}`, or use another name")))
}

/// IAM gives every policy document in percent-encoding.
pub(crate) fn document(encoded: &str) -> Value {
    percent_decode_str(encoded).decode_utf8_lossy().into()
}

pub(crate) fn check_name(name: &str, longest: usize, path: &str, problems: &mut Problems) {
    check_signs(name, longest, "+=,.@_-", path, problems);
}

pub(crate) fn check_path(path: &str, problems: &mut Problems) {
    let is_path = path.starts_with('/')
        && path.ends_with('/')
        && !path.contains("//")
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/+=,.@_-".contains(c));
    problems.require(is_path && path.len() <= 512, "/path", "expected a path such as /teams/shop/");
}

/// The actions that tag one sort of thing, and the parameter that says which.
pub(crate) struct Tagging {
    pub tag: &'static str,
    pub untag: &'static str,
    pub parameter: &'static str,
}

impl Plan<'_> {
    /// All the tags that something in IAM should have.
    pub fn iam_tags(&self, home: &str) -> Tags {
        self.tags(&[(REGION, home)])
    }

    pub fn retag_iam(&mut self, how: &Tagging, which: &str, observed: &Tags, home: &str) {
        let request = |action, member: &str, list: Value| -> ApiRequest {
            IAM.request(action, json!({ how.parameter: which, member: list }))
        };
        let tagger = Tagger {
            remove: &|keys| request(how.untag, "TagKeys", json!(keys)),
            set: &|tags| request(how.tag, "Tags", pairs(tags)),
        };
        self.retag(observed, &self.iam_tags(home), tagger);
    }
}
