//! The guards are pure, so these tests hand them decisions directly. `./x mutants guards` checks
//! that no rule can change unnoticed.

mod alone;
mod bystanders;
mod claims;
mod losses;
mod revisions;
mod shown;

use ekstep_host::{Code, Error};
use ekstep_protocol::{Claim, Facts, Health, ObjectId};
use ekstep_state::{Instance, Phase, Settings};

use super::{Consent, Guarded};
use crate::plan::{Action, Decision, Declared, Recheck, Removal, Role, When, Work};

const KIND: &str = "Thing";

fn object(address: &str) -> ObjectId {
    ObjectId::new("object", address)
}

/// The thing at `a/b` lives in the one at `a`.
fn containers(address: &str) -> Vec<ObjectId> {
    address.match_indices('/').map(|(end, _)| object(&address[..end])).collect()
}

/// A healthy instance that is given up.
fn old(address: &str, when: When) -> Removal {
    let instance = Instance {
        id: String::new(),
        instance_id: address.into(),
        kind: KIND.into(),
        phase: Phase::Ready,
        props: None,
        attributes: None,
        replaces: None,
        settings: Settings::default(),
    };
    let facts = Facts {
        identity: None,
        owner: None,
        claim: Claim::Ours,
        released: false,
        objects: vec![object(address)],
        containers: containers(address),
        health: Health::Healthy,
        undeletable: None,
        loss: None,
    };
    let address = Some(address.into());
    Removal {
        address,
        when,
        loss: None,
        instance,
        facts,
        props: None,
        blocks_successor: false,
        holds: None,
        users: Vec::new(),
    }
}

fn protected(mut removal: Removal) -> Removal {
    removal.instance.settings.protect = true;
    removal
}

fn holding(removal: Removal, addresses: &[&str]) -> Removal {
    Removal { holds: Some(addresses.iter().map(|&it| it.into()).collect()), ..removal }
}

/// A declared resource that exists and does not change.
fn kept(id: &str, address: &str) -> Decision {
    let declared = Declared {
        work: Work::Nothing,
        recheck: Recheck::Never,
        role: Role::Final,
        protect: false,
        retain: false,
        is_undeletable: false,
        delete_before_replace: false,
        exists: true,
        is_untagged: false,
        objects: vec![object(address)],
        containers: containers(address),
        leaves: Vec::new(),
        deletes: Vec::new(),
        waves: Vec::new(),
        keeps_step: false,
        last_wave: None,
        goes_last: false,
        goes_first: false,
    };
    Decision { address: Some(address.into()), declared: Some(declared), ..Decision::new(id, KIND) }
}

fn created(id: &str, address: &str) -> Decision {
    Decision { action: Action::Create, ..kept(id, address).with(|it| it.exists = false) }
}

fn undecided(id: &str, address: &str) -> Decision {
    Decision { action: Action::MayReplace, ..kept(id, address) }
}

fn replaced(id: &str, removal: Removal, address: &str) -> Decision {
    Decision { action: Action::Replace, removals: vec![removal], ..created(id, address) }
}

/// A resource that has left the file.
fn departed(id: &str, removal: Removal) -> Decision {
    Decision { action: Action::Delete, removals: vec![removal], ..Decision::new(id, KIND) }
}

/// A resource that has no object of its own, and whose update deletes one.
fn deleting(id: &str, address: &str) -> Decision {
    kept(id, id).with(|it| it.deletes = vec![object(address)])
}

impl Decision {
    fn with(mut self, edit: impl FnOnce(&mut Declared)) -> Self {
        edit(self.declared.as_mut().unwrap());
        self
    }
}

#[track_caller]
fn allow<const N: usize>(decisions: [Decision; N]) -> Guarded {
    Guarded::judge(decisions.into()).unwrap_or_else(|refusals| panic!("{refusals:#?}"))
}

/// Exactly one resource must be refused.
#[track_caller]
fn refuse<const N: usize>(decisions: [Decision; N], code: Code, text: &str) {
    let refusals = Guarded::judge(decisions.into()).err().expect("a refusal");
    assert_eq!(refusals.len(), 1, "{refusals:#?}");
    assert_says(&refusals[0].error, code, text);
}

#[track_caller]
fn assert_says(error: &Error, code: Code, text: &str) {
    assert!(error.is(code) && error.message.contains(text), "{error:#?}");
}
