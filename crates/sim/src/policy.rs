//! Policy documents, and what they allow.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Refusal, Result};
use crate::world::World;

/// An IAM policy document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy(Value);

/// A text is no policy that the simulator can use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadPolicy(pub(crate) String);

const STATEMENT_MEMBERS: [&str; 9] = [
    "Action",
    "Condition",
    "Effect",
    "NotAction",
    "NotPrincipal",
    "NotResource",
    "Principal",
    "Resource",
    "Sid",
];

impl Policy {
    /// Reads the policy of the simulated caller. It may have no conditions, because the simulator
    /// knows no condition keys and would have to guess.
    pub fn of_caller(text: &str) -> std::result::Result<Policy, BadPolicy> {
        let policy = Policy::of_identity(text)?;
        if policy.statements().any(|statement| statement.get("Condition").is_some()) {
            return Err(BadPolicy("the simulator does not evaluate conditions".into()));
        }
        Ok(policy)
    }

    /// Reads a policy that is attached to a user or a role.
    pub(crate) fn of_identity(text: &str) -> std::result::Result<Policy, BadPolicy> {
        let policy = Policy::parse(text)?;
        if policy.statements().any(|statement| has_either(statement, "Principal")) {
            return Err(BadPolicy("Policy document should not specify a principal.".into()));
        }
        if !policy.statements().all(|statement| has_either(statement, "Resource")) {
            return Err(BadPolicy("Policy statement must contain resources.".into()));
        }
        Ok(policy)
    }

    /// Reads a policy that is attached to a resource, as a role's trust policy is.
    pub(crate) fn of_resource(text: &str) -> std::result::Result<Policy, BadPolicy> {
        let policy = Policy::parse(text)?;
        if !policy.statements().all(|statement| has_either(statement, "Principal")) {
            return Err(BadPolicy("Missing required field Principal".into()));
        }
        Ok(policy)
    }

    fn parse(text: &str) -> std::result::Result<Policy, BadPolicy> {
        let document = serde_json::from_str(text);
        let policy = Policy(document.map_err(|it| BadPolicy(format!("This is not JSON: {it}")))?);
        let is_statement = |statement: &Value| {
            let mut names = statement.as_object().into_iter().flat_map(|members| members.keys());
            names.all(|name| STATEMENT_MEMBERS.contains(&name.as_str()))
                && (statement["Effect"] == "Allow" || statement["Effect"] == "Deny")
                && has_either(statement, "Action")
        };
        if policy.statements().next().is_none() || !policy.statements().all(is_statement) {
            return Err(BadPolicy("Syntax errors in policy.".into()));
        }
        Ok(policy)
    }

    fn statements(&self) -> impl Iterator<Item = &Value> {
        one_or_many(&self.0["Statement"])
    }

    /// The text that AWS reads back. It unwraps a list of one, reorders the others, and spells an
    /// account as its root user.
    pub(crate) fn read_back(&self, partition: &str) -> String {
        fn rewrite(value: &Value, key: &str, partition: &str) -> Value {
            match value {
                Value::Object(members) => members
                    .iter()
                    .map(|(key, it)| (key.clone(), rewrite(it, key, partition)))
                    .collect(),
                Value::Array(items) if key == "Statement" => {
                    items.iter().map(|item| rewrite(item, "", partition)).collect()
                }
                Value::Array(items) if items.len() == 1 => rewrite(&items[0], key, partition),
                Value::Array(items) => {
                    items.iter().rev().map(|item| rewrite(item, key, partition)).collect()
                }
                Value::String(id) if key == "AWS" && id.bytes().all(|it| it.is_ascii_digit()) => {
                    format!("arn:{partition}:iam::{id}:root").into()
                }
                Value::Bool(flag) => flag.to_string().into(),
                scalar => scalar.clone(),
            }
        }
        rewrite(&self.0, "", partition).to_string()
    }

    /// The principals of one sort, such as `AWS` or `Service`, that any statement names.
    pub(crate) fn principals<'a>(&'a self, sort: &'a str) -> impl Iterator<Item = &'a str> {
        self.statements().flat_map(move |statement| texts(&statement["Principal"][sort]))
    }

    /// Whether this policy of a resource lets a principal take an action. Conditions count as met.
    pub(crate) fn admits(&self, sort: &str, principal: &str, action: &str) -> bool {
        self.statements().any(|statement| {
            let named = &statement["Principal"];
            let mut all = texts(named).chain(texts(&named[sort]));
            statement["Effect"] == "Allow"
                && covers_action(statement, action)
                && all.any(|it| it == principal || it == "*")
        })
    }

    /// Whether this policy of an identity allows an action on a resource.
    fn allows(&self, action: &str, resource: &str) -> bool {
        let applying = self.statements().filter(|statement| {
            covers_action(statement, action)
                && covers(statement, "Resource", |it| glob(it, resource))
        });
        let effects: Vec<_> = applying.map(|statement| &statement["Effect"]).collect();
        !effects.is_empty() && effects.iter().all(|effect| *effect == "Allow")
    }
}

impl World {
    /// Fails unless the caller may take an action on a resource. `*` stands for an action that takes
    /// no resource, which only a statement about every resource allows.
    pub fn authorize(&self, action: &str, resource: &str) -> Result<()> {
        if self.settings.caller_policy.as_ref().is_none_or(|it| it.allows(action, resource)) {
            return Ok(());
        }
        Err(Refusal::denied(format!(
            "User: {} is not authorized to perform: {action} on resource: {resource} because no \
             identity-based policy allows the {action} action",
            self.settings.caller_arn()
        )))
    }
}

fn has_either(statement: &Value, member: &str) -> bool {
    statement.get(member).or(statement.get(format!("Not{member}"))).is_some()
}

fn covers_action(statement: &Value, action: &str) -> bool {
    covers(statement, "Action", |pattern| glob(&pattern.to_lowercase(), &action.to_lowercase()))
}

fn covers(statement: &Value, member: &str, matches: impl Fn(&str) -> bool) -> bool {
    match statement.get(member) {
        Some(patterns) => texts(patterns).any(matches),
        None => !texts(&statement[format!("Not{member}")]).any(matches),
    }
}

fn one_or_many(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null())
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    one_or_many(value).filter_map(Value::as_str)
}

/// Matches `*` and `?`, as IAM's policies and EC2's filters do.
pub(crate) fn glob(pattern: &str, text: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(text)
}
