//! `Kubernetes.Secret`.
//!
//! Under `ekstep-host`, values never reach the component. Each is a sealed placeholder, the same
//! for the same value, which the host swaps in and out at the wire.

mod model;

use std::collections::BTreeSet;

use data_encoding::BASE64;
use ekstep_protocol::kubectl::is_data_key;
use ekstep_protocol::{Members, SEALED, has_unknown, is_unknown, pointer, unknown};
use ekstep_resource::diff::Diff;
use ekstep_resource::digest::digest;
use ekstep_resource::json::members;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;
use serde_json::{Value, json};

use self::model::{Attributes, Props};
use crate::apply::{Intent, Job, Keys, Kind, Mode, Scope, Survey, Wants, meta};
use crate::attributes::FoundOne;
use crate::cluster::{Live, WellKnown, body};
use crate::props::{InCluster, check_mode};

const SECRET: WellKnown = WellKnown { api_version: "v1", kind: "Secret", plural: "secrets" };

const KEYS: Keys = Keys {
    address: &["cluster", "namespace", "name"],
    immutable: &["/cluster/context", "/cluster/eks", "/name", "/namespace", "/type"],
};

pub struct Secret;

impl Kind for Secret {
    const META: Meta = meta("Kubernetes.Secret", "the object", KEYS);
    type Props = Props;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        props.named.check(problems);
        check_mode(props.named.mode(), props, problems);
        let mut keys = BTreeSet::new();
        for (prop, values) in [("/data", &props.data), ("/stringData", &props.string_data)] {
            for (key, _) in values.iter().flatten() {
                let path = pointer::child(prop, key);
                let is_key = (1..=253).contains(&key.len()) && is_data_key(key);
                problems.require(is_key, &path, "a key takes letters, digits, `-`, `_` and `.`");
                problems.require(keys.insert(key.as_str()), &path, "this key is in `data` too");
            }
        }
        let needed: &[&str] = match props.r#type.as_deref() {
            Some("kubernetes.io/tls") => &["tls.crt", "tls.key"],
            Some("kubernetes.io/dockerconfigjson") => &[".dockerconfigjson"],
            Some("kubernetes.io/ssh-auth") => &["ssh-privatekey"],
            _ => &[],
        };
        let has_all_keys = props.named.mode() == Mode::Own
            && problems.can_judge("/data")
            && problems.can_judge("/stringData");
        for key in needed.iter().filter(|key| has_all_keys && !keys.contains(*key)) {
            problems.add("/type", format!("a Secret of this type needs the key `{key}`"));
        }
    }

    fn attributes(_: &Props, seen: &Survey) -> Attributes {
        let live = seen.object();
        let body::Secret { r#type, data, .. } =
            live.and_then(Live::as_secret).cloned().unwrap_or_default();
        // Placeholders are salted already. The UID salts values that a host passes as they are.
        let salt = json!(live.and_then(|live| live.metadata().uid.as_ref()));
        let content_hash = digest(&format!("{salt}{}", json!(data)), 32);
        Attributes { found: FoundOne::of(seen), r#type, data, content_hash }
    }

    fn recall(attributes: &Attributes) -> Survey {
        attributes.found.survey()
    }
}

impl Intent for Props {
    fn in_cluster(&self) -> &InCluster {
        &self.named.in_cluster
    }

    fn wants(&self, scope: Scope, _: &[Live]) -> Wants {
        let fields = [
            ("data", self.values(scope)),
            ("immutable", scope.json("/immutable", &self.immutable)),
            ("type", scope.json("/type", &self.r#type)),
        ];
        self.named.wants(scope, SECRET, &fields)
    }

    /// The server never changes a Secret's type, nor anything in one that is immutable.
    fn diff(&self, job: &Job, seen: &Survey, diff: &mut Diff) {
        let mode = self.named.mode();
        let Some(live) = seen.object().filter(|_| mode != Mode::Read) else { return };
        let Some(secret) = live.as_secret() else { return };
        let is_own = mode == Mode::Own;
        let mut fix = |path: &str, from: Value, to: Value| {
            if is_own {
                diff.replace(path, &from, &to);
            } else if from != to {
                let problem =
                    "this cannot change in an existing Secret, and a patch never replaces one";
                diff.problems.add(path, problem);
            }
        };

        let had_a_type =
            job.previous(seen).iter().flatten().any(|it| it.manifest.get("type").is_some());
        let default_type = (is_own && had_a_type).then_some("Opaque");
        if let Some(wanted) = self.r#type.as_deref().or(default_type) {
            fix("/type", json!(secret.r#type), json!(wanted));
        }
        if !secret.immutable {
            return;
        }
        // A value that is not yet known is compared too, so that the plan allows for a replacement.
        let wanted = self.values(job.scope());
        let droppable = secret.data.keys().filter(|_| is_own && job.has_marked(live));
        let keys = members(&wanted).map(|(key, _)| key).filter(|_| !is_unknown(&wanted));
        for key in keys.chain(droppable).collect::<BTreeSet<_>>() {
            let value = if is_unknown(&wanted) { unknown() } else { wanted[key].clone() };
            if is_own || !has_unknown(&value) {
                fix(&pointer::child("/data", key), json!(secret.data.get(key)), value);
            }
        }
        if is_own {
            fix("/immutable", json!(true), json!(self.immutable == Some(true)));
        }
    }
}

impl Props {
    /// All values, as `data`. The server never gives `stringData` back, and could not track which
    /// manager owns its keys.
    fn values(&self, scope: Scope) -> Value {
        let encoded = scope.json("/data", &self.data);
        let plain = scope.json("/stringData", &self.string_data);
        if is_unknown(&encoded) || is_unknown(&plain) {
            return unknown();
        }
        let encode = |value: &Value| match value.as_str() {
            Some(text) if !text.starts_with(SEALED) => BASE64.encode(text.as_bytes()).into(),
            _ => value.clone(),
        };
        let mut all = Members::new();
        all.extend(members(&encoded).map(|(key, value)| (key.clone(), value.clone())));
        all.extend(members(&plain).map(|(key, value)| (key.clone(), encode(value))));
        all.into()
    }
}
