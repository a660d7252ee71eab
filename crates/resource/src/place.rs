//! Where a resource is.

use serde_json::Value;

use crate::call::Subject;
use crate::error::{Error, Result};
use crate::resource::{Meta, Naming, Nesting};

/// Where a resource is, within the host's account and region.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place {
    /// The EKS cluster that it lives in, for a kind that does.
    pub cluster: Option<String>,
    /// Its name. Where several props make that up, they are joined with `/`.
    pub name: String,
    /// The id that the API knows it by, if a listing gave one. It saves looking the name up again.
    pub id: Option<String>,
}

impl Meta {
    /// The prop that names a resource's cluster.
    pub fn cluster_key(&self) -> Option<&'static str> {
        self.fields.keys.first().copied().filter(|_| self.nesting == Nesting::InCluster)
    }

    /// The props that make up a resource's name.
    pub fn name_keys(&self) -> &'static [&'static str] {
        &self.fields.keys[usize::from(self.cluster_key().is_some())..]
    }

    /// The name that some props or attributes give.
    pub fn name_in(&self, json: &Value) -> Option<String> {
        let parts: Option<Vec<_>> = self.name_keys().iter().map(|key| json[key].as_str()).collect();
        Some(parts?.join("/"))
    }

    /// Whether the props leave the name to be generated.
    pub fn generates_name(&self, props: &Value) -> bool {
        matches!(self.naming, Naming::Generated(_))
            && self.name_keys().iter().all(|key| props[key].is_null())
    }
}

impl Place {
    /// The place of a resource that is in no cluster.
    pub fn named(name: impl Into<String>) -> Self {
        Place { cluster: None, name: name.into(), id: None }
    }

    /// `cluster/name`, or just the name.
    pub fn address(&self) -> String {
        match &self.cluster {
            Some(cluster) => format!("{cluster}/{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The place that some props or attributes give in full.
    pub(crate) fn named_in(meta: &Meta, json: &Value) -> Option<Self> {
        Self::with_name(meta, json, meta.name_in(json)?)
    }

    fn with_name(meta: &Meta, json: &Value, name: String) -> Option<Self> {
        let cluster = match meta.cluster_key() {
            Some(key) => Some(json[key].as_str()?.to_owned()),
            None => None,
        };
        Some(Place { cluster, name, id: None })
    }

    /// Where an operation must look, or nothing while that is not yet known. Stored attributes win
    /// over props, because they say where the resource really is.
    pub(crate) fn locate(
        meta: &Meta,
        subject: &Subject,
        props: &Value,
        stored: &Value,
    ) -> Result<Option<Self>> {
        let source = if stored.is_null() { props } else { stored };
        let place = match meta.naming {
            Naming::Routed => return Ok(Some(Place::default())),
            Naming::Generated(rule) if meta.generates_name(source) => {
                Self::with_name(meta, source, rule.generate(subject)?)
            }
            Naming::Generated(_) | Naming::Given => Self::named_in(meta, source),
        };
        // In a URL these would lead to the collection, or to its parent.
        let is_unusable = |part: &String| matches!(part.as_str(), "" | "." | "..");
        if place.iter().any(|it| is_unusable(&it.name) || it.cluster.iter().any(is_unusable)) {
            return Err(Error::input("a name is empty, or is not one path segment"));
        }
        Ok(place)
    }

    /// Whether the props name another place than this one.
    pub(crate) fn is_left_by(&self, meta: &Meta, props: &Value) -> bool {
        let cluster = meta.cluster_key().and_then(|key| props[key].as_str());
        cluster.is_some_and(|cluster| Some(cluster) != self.cluster.as_deref())
            || meta.name_in(props).is_some_and(|name| name != self.name)
    }
}
