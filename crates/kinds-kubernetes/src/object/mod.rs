//! `Kubernetes.Object`: any manifest.

mod model;
mod secrets;

use ekstep_resource::json::text;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::Meta;
use serde_json::Value;

use self::model::Props;
use crate::apply::{Intent, Keys, Kind, Scope, Survey, Want, Wants, is_zero, meta};
use crate::attributes::FoundOne;
use crate::cluster::{Live, Reference};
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

/// The fields that only the cluster may set.
const SERVER_FIELDS: [&str; 4] =
    ["/status", "/metadata/resourceVersion", "/metadata/uid", "/metadata/managedFields"];

pub struct Object;

impl Kind for Object {
    const META: Meta = meta("Kubernetes.Object", "the object", KEYS);
    type Props = Props;
    type Attributes = FoundOne;

    fn check(props: &Props, problems: &mut Problems) {
        check_mode(props.mode.unwrap_or_default(), props, problems);
        let field = |path| props.manifest.pointer(path).unwrap_or(&Value::Null);
        let mut require =
            |holds, path, rule| problems.require(holds, &format!("/manifest{path}"), rule);
        // These become parts of a URL.
        for (path, most_parts) in [("/apiVersion", 2), ("/kind", 1), ("/metadata/name", 1)] {
            let mut parts = text(field(path)).split('/');
            let is_plain = parts.clone().count() <= most_parts
                && parts.all(|part| !matches!(part, "" | "." | ".."));
            require(is_plain, path, "this is required, as one plain name");
        }
        for path in SERVER_FIELDS {
            require(is_zero(field(path)), path, "the cluster sets this, so leave it out");
        }
        let path = "/metadata/namespace";
        require(field(path).is_null() || field(path).is_string(), path, "expected text");
        let path = "/metadata/annotations";
        require(field(path).is_null() || field(path).is_object(), path, "expected a mapping");
        secrets::check(&props.manifest, problems);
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
                Wants::one(Want { mode, place, plural, manifest: self.manifest.clone() })
            }
            _ => Wants::Unplaced { mode, plural },
        }
    }
}
