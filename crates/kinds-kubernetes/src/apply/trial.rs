//! Having the server try a write, so that a plan knows what it would change or refuse.

use ekstep_protocol::{Action, Change};
use ekstep_resource::aws::eks::CLUSTER_KIND;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Untyped;
use ekstep_resource::kubernetes::{Refusal, immutable_fields};
use serde::{Deserialize, Serialize};

use super::fields::{changes, confirmed_changes, force_replacement, is_of_the_digest};
use super::successor::Successor;
use super::{Mode, Want};
use crate::cluster::{Discovery, Live, Reference, Terms, not_served};

/// What a write would change.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Verdict {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Why the server has not confirmed them, in words for the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

impl From<Vec<Change>> for Verdict {
    fn from(changes: Vec<Change>) -> Self {
        Verdict { changes, doubt: None }
    }
}

impl Verdict {
    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.action == Action::Replace)
    }
}

/// What an apply does before it writes an object, and may thereby remove a cause of refusal.
#[derive(Clone, Copy)]
pub struct Before {
    pub anything: bool,
    /// It may make the object's namespace.
    pub namespace: bool,
    /// It may make or change the definition of the object's kind.
    pub definition: bool,
}

impl Before {
    /// Another resource may do any of it.
    pub fn of(input: &Untyped) -> Self {
        let others = input.waits_for_others();
        Before { anything: others, namespace: others, definition: others }
    }
}

/// Whether a preflight could learn nothing that will still hold at the apply.
pub fn is_past_checking(input: &Untyped) -> bool {
    !input.unknown.is_empty()
        || input.upstream(CLUSTER_KIND).next().is_some()
        || (input.waits_for_others() && !input.options.dry_run)
}

pub struct Trial<'a> {
    pub discovery: &'a Discovery<'a>,
    pub input: &'a Untyped,
    pub force: bool,
    /// Whether an object is deleted and made again for a change that the server does not allow.
    pub may_replace: fn(&Reference) -> bool,
}

impl Trial<'_> {
    /// What writing `want` to `live` would change. If the server does not say, comparing must do.
    pub async fn judge(&self, want: &Want, old: Option<&Want>, live: &Live) -> Result<Verdict> {
        let owner = self.input.owner();
        let compare = || changes(want, old, Some(live), &owner);
        if !self.input.options.dry_run || live.is_terminating() {
            return Ok(compare().into());
        }
        let Some(endpoint) = self.discovery.locate(&want.place, want.plural).await? else {
            return Ok(compare().into());
        };
        let terms = Terms { uid: live.uid(), force: self.force, dry_run: true };
        let error = match endpoint.apply(want.marked(&owner), terms).await {
            Ok(tried) => return Ok(confirmed_changes(want, old, live, &tried, &owner).into()),
            Err(error) => error,
        };
        let mut changes = compare();
        // An edit that the server once found to change nothing was not written, nor was its digest.
        if old.is_some_and(|old| old.manifest == want.manifest) && !self.input.options.interrupted {
            changes.retain(|change| !is_of_the_digest(change));
        }
        let fields = self.replacing_fields(want, &error);
        // The server's other complaints may arise only from what the old object holds.
        let replacing_helps = !fields.is_empty()
            && (Refusal::of(&error) == Refusal::Immutable
                || matches!(self.try_successor(want).await?, Successor::Accepted));
        if !replacing_helps {
            return Ok(Verdict { changes, doubt: Some(doubt(want, &error)) });
        }
        let mut is_named = false;
        for field in fields {
            is_named |= force_replacement(&mut changes, &format!("/{}", field.replace('.', "/")));
        }
        if !is_named && !force_replacement(&mut changes, "") {
            return Ok(Verdict { changes, doubt: Some(doubt(want, &error)) });
        }
        Ok(changes.into())
    }

    /// Fails if the apply would fail to write `want` to the object that has `uid`, or to a new one.
    /// Otherwise it gives the reason for doubt, if there is one.
    pub async fn vet(
        &self,
        want: &Want,
        uid: Option<&str>,
        before: Before,
    ) -> Result<Option<String>> {
        self.require_served(want, before).await?;
        let endpoint = self.discovery.locate(&want.place, want.plural).await?;
        let is_applied = self.input.options.dry_run && matches!(want.mode, Mode::Own | Mode::Patch);
        let Some(endpoint) = endpoint.filter(|_| is_applied) else { return Ok(None) };
        let terms = Terms { uid, force: self.force, dry_run: true };
        let Err(mut error) = endpoint.apply(want.marked(&self.input.owner()), terms).await else {
            return Ok(None);
        };
        let goes_first = self.input.options.delete_first
            && want.mode == Mode::Own
            && endpoint.get().await?.is_some();
        if goes_first || !self.replacing_fields(want, &error).is_empty() {
            match (self.try_successor(want).await?, Refusal::of(&error)) {
                (Successor::Accepted, _) => return Ok(None),
                (Successor::Refused(refusal), _) => error = refusal,
                (Successor::Untried(why), Refusal::Conflict | Refusal::Immutable) => {
                    return Ok(Some(doubt(want, &why)));
                }
                (Successor::Untried(_), _) => {}
            }
        }
        let may_be_redefined = before.definition && want.place.is_custom();
        let is_certain = match Refusal::of(&error) {
            Refusal::Immutable if !may_be_redefined => {
                return Err(
                    refused(want, error).hint("undo the change, or delete the object first")
                );
            }
            Refusal::Conflict => true,
            Refusal::Immutable | Refusal::Invalid => !may_be_redefined,
            Refusal::Policy => !before.anything,
            Refusal::Other if error.code == Code::NotFound => {
                let lacks_its_namespace = error.message.contains("namespaces \"");
                if before.namespace || (before.anything && !lacks_its_namespace) {
                    return Ok(None);
                }
                true
            }
            Refusal::Other => error.code == Code::Rejected && !before.anything,
            Refusal::WebhookDown => false,
        };
        if is_certain { Err(refused(want, error)) } else { Ok(Some(doubt(want, &error))) }
    }

    pub async fn require_served(&self, want: &Want, before: Before) -> Result<()> {
        let is_served = self.discovery.locate(&want.place, want.plural).await?.is_some();
        if is_served || before.definition { Ok(()) } else { Err(not_served(&want.place)) }
    }

    /// The immutable fields that `error` names, if the object may be replaced for their sake.
    fn replacing_fields<'e>(&self, want: &Want, error: &'e Error) -> Vec<&'e str> {
        let may_replace = want.mode == Mode::Own && (self.may_replace)(&want.place);
        if may_replace { immutable_fields(error) } else { Vec::new() }
    }
}

fn refused(want: &Want, error: Error) -> Error {
    let code = error.code;
    error.within(code, &format!("the cluster would refuse {}", want.place.title()))
}

fn doubt(want: &Want, error: &Error) -> String {
    let title = want.place.title();
    format!("the dry run of {title} failed, so this plan only compares fields: {}", error.message)
}
