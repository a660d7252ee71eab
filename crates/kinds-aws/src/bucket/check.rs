//! The rules of a bucket's props that the schema cannot express.

use ekstep_protocol::pointer;
use ekstep_resource::aws::arn::check_role;
use ekstep_resource::aws::policy::statements;
use ekstep_resource::props::Problems;
use serde_json::Value;

use super::model::Props;

pub(crate) const FOLDER_RULE: &str = "a folder takes letters, digits, `-`, `_` and inner `/`";

pub(crate) fn is_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    (3..=63).contains(&name.len())
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "-.".contains(c))
}

/// It goes into a script and a policy, so it must mean nothing to either.
pub(crate) fn is_folder(text: &str) -> bool {
    text.split('/').all(|part| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    })
}

pub(super) fn check(props: &Props, problems: &mut Problems) {
    let rule = "a bucket's name takes 3 to 63 lower-case letters, digits and inner `-`";
    problems.require(props.named.name.as_deref().is_none_or(is_name), "/name", rule);
    for (folder, roles) in &props.readers {
        let path = pointer::child("/readers", folder);
        problems.require(is_folder(folder), &path, FOLDER_RULE);
        for (index, role) in roles.iter().enumerate() {
            check_role(role, &format!("{path}/{index}"), problems);
        }
    }
    match props.policy.as_ref().map(statements) {
        None => {}
        Some(Ok(statements)) if statements.first().is_some_and(Value::is_object) => {}
        Some(_) => problems.add("/policy", "expected a policy with a `Statement`"),
    }
}
