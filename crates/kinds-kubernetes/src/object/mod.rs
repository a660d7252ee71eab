//! `Kubernetes.Object`: any manifest.

mod model;

use ekstep_protocol::{Members, kubectl, pointer};
use ekstep_resource::error::to_text;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;
use serde_json::Value;

use self::model::Props;
use crate::apply::{Intent, Keys, Kind, Mode, Scope, Survey, Want, Wants, meta};
use crate::attributes::FoundOne;
use crate::cluster::{Live, Reference};
use crate::manifest;
use crate::props::{InCluster, check_mode};

const KEYS: Keys = Keys {
    address: &["cluster", "manifest"],
    immutable: &[
        "/cluster/context",
        "/cluster/eks",
        "/manifest/kind",
        "/manifest/metadata/name",
        "/manifest/metadata/namespace",
    ],
};

/// The plan of a create shows each member of a manifest of up to this many bytes in full.
const LONGEST_SHOWN: usize = 8 << 10;

pub struct Object;

impl Kind for Object {
    const META: Meta = meta("Kubernetes.Object", "the object", KEYS);
    type Props = Props;
    type Attributes = FoundOne;

    fn check(props: &Props, problems: &mut Problems) {
        check_mode(props.mode.unwrap_or_default(), props, problems);
        if let Some(Err(why)) = props.manifest.as_str().map(model::one_object) {
            return problems.add("/manifest", why);
        }
        for (path, rule) in manifest::faults(&props.manifest) {
            problems.add(&format!("/manifest{path}"), rule);
        }
        let is_stub = manifest::is_hollow(&props.manifest["status"]);
        problems.require(is_stub, "/manifest/status", manifest::SET_BY_THE_CLUSTER);
        refuse_secrets(&props.manifest, problems);
        let waits_in_vain = props.wait == Some(true) && props.mode == Some(Mode::Absent);
        problems.require(!waits_in_vain, "/wait", "an object that is absent is never ready");
    }

    fn summary(props: &Props) -> Members {
        let mut shown = props.manifest.clone();
        for (key, member) in shown.as_object_mut().into_iter().flatten() {
            let bytes = to_text(member).len();
            if bytes > LONGEST_SHOWN && key != "metadata" {
                *member = format!("{} KiB, not shown", bytes >> 10).into();
            }
        }
        Members::from_iter([("manifest".into(), shown)])
    }

    fn attributes(_: &Props, seen: &Survey) -> FoundOne {
        FoundOne::of(seen)
    }

    fn recall(attributes: &FoundOne) -> Survey {
        attributes.survey()
    }
}

impl Intent for Props {
    fn in_cluster(&self) -> &InCluster {
        &self.in_cluster
    }

    fn wants(&self, _: Scope, _: &[Live]) -> Wants {
        let (mode, plural) = (self.mode.unwrap_or_default(), None);
        // Serde would also take a list for a mapping, and no mark can be added to a list.
        let is_mapping = self.manifest["metadata"].is_object();
        match Reference::in_manifest(&self.manifest) {
            Ok(place) if is_mapping => {
                Wants::one(Want::of_manifest(mode, place, self.manifest.clone()))
            }
            _ => Wants::Unplaced { mode, plural },
        }
    }

    fn waits(&self) -> bool {
        self.wait == Some(true)
    }
}

fn refuse_secrets(object: &Value, problems: &mut Problems) {
    let Some(member) = kubectl::member_with_values(object) else { return };
    // A problem at a value that is not yet known would be put off, and this one cannot wait.
    let member_path = pointer::child("/manifest", member);
    let paths = ["/manifest/kind", &member_path, "/manifest/apiVersion", "/manifest/metadata/name"];
    if let Some(path) = paths.into_iter().find(|path| problems.can_judge(path)) {
        let advice = "use Kubernetes.Secret, which keeps values out of plans and state";
        problems.add(path, format!("`{member}` may hold the values of a Secret; {advice}"));
    }
}
