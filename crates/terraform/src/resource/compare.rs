//! How a configuration differs from the cloud, in a form that holds from one plan to the next.

use ekstep_host::typed::{Observation, pin};
use ekstep_host::{Code, Error};
use ekstep_protocol::{Action, Diff, Input, Members, pointer, unknown};
use serde_json::Value;

use super::call::Call;
use super::ownership::Ownership;

pub struct Comparison {
    /// The declared props, checked, and with their aliases resolved.
    pub props: Value,
    pub diff: Diff,
}

impl Call<'_> {
    /// Compares the `declared` props of the resource in `prior`, which is to get `ownership`.
    pub async fn compare(
        &mut self,
        prior: &Value,
        ownership: &Ownership,
        declared: &Value,
    ) -> Result<Comparison, Error> {
        let previous = self.record.previous_props(self.kind, prior, declared);
        let previous = self.check_leniently(&previous)?;
        let mut props = self.check(declared)?;
        let Observation { existing, resolved } =
            self.read_if_edited(prior, declared, &props, &previous).await?;
        pin(&mut props, &resolved);

        let mut input = Input {
            previous_props: Some(previous),
            attributes: self.record.attributes.clone(),
            ..self.input(&props)
        };
        let mut diff = self.diff(ownership, &input)?;
        // A read with the new props may find that they name the same place in other words. It also
        // has the cluster's word on what they change.
        if (diff.action == Action::Replace || self.kind.manifest.has_dry_runs())
            && let Some(fresh) = existing
        {
            let input = Input { attributes: Some(fresh.attributes), ..input.clone() };
            diff = self.diff(ownership, &input)?;
        }
        input.options.hopeful = true;
        if diff.action == Action::MayReplace && self.is_kept_on_doubt(&diff) {
            diff = self.diff(ownership, &input)?;
        }
        // An alias may move on before the second plan, which must not know less than this one.
        if diff.action == Action::Update && !resolved.is_empty() {
            let moved: Members = resolved.keys().map(|path| (path.clone(), unknown())).collect();
            pin(&mut input.props, &moved);
            let cautious = self.diff(ownership, &input)?;
            if cautious.action == Action::Update {
                diff.attributes = cautious.attributes;
            }
        }
        Ok(Comparison { props, diff })
    }

    /// The refresh has resolved the aliases of the old props, so only new props need a read.
    async fn read_if_edited(
        &self,
        prior: &Value,
        declared: &Value,
        props: &Value,
        previous: &Value,
    ) -> Result<Observation, Error> {
        if self.record.props.as_ref() == Some(declared) {
            let resolved = self.record.resolved.clone().unwrap_or_default();
            return Ok(Observation { existing: None, resolved });
        }
        let previous_props = self.kind.manifest.has_dry_runs().then(|| previous.clone());
        let input = Input { previous_props, ..self.input(props) };
        match self.read_stored(&Ownership::of(prior)?, input).await {
            // What an alias refers to may be made earlier in the same apply.
            Err(error) if error.is(Code::NotFound) => {
                Ok(Observation { existing: None, resolved: Members::new() })
            }
            other => other,
        }
    }

    /// A container is not replaced on a doubt. Nor is anything whose fixed props only lie within a
    /// larger unknown value, such as a manifest. The apply stops if the doubt comes true.
    fn is_kept_on_doubt(&self, diff: &Diff) -> bool {
        let manifest = &self.kind.manifest;
        let is_fixed =
            |path: &str| manifest.replace_on.iter().any(|fixed| pointer::is_within(path, fixed));
        let mut doubts = diff.changes.iter().filter(|change| change.action == Action::MayReplace);
        manifest.container || !doubts.any(|change| is_fixed(&change.path))
    }
}
