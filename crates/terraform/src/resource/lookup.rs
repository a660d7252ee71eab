//! Finding a resource that is not in the state: imports and data sources.

use ekstep_host::typed::{Existing, Observation};
use ekstep_host::{Code, Error};
use ekstep_protocol::{Input, Members};
use serde_json::{Value, json};

use super::call::{Answer, Call, answer};
use super::ownership::Ownership;
use crate::kind::{ID, OWNERSHIP};
use crate::plugin::messages::{
    ConfigRequest, ImportRequest, ImportResponse, StateResponse, StoredResource,
};
use crate::provider::Provider;
use crate::types::Role;
use crate::value::{Received, encode, fit};

pub async fn import(provider: &Provider, request: ImportRequest) -> ImportResponse {
    let work = async |call: &mut Call| {
        let state = call.import(&request.id).await?;
        Ok(StoredResource {
            type_name: request.type_name.clone(),
            state: encode(&state, &call.kind.fields, &[]),
            private: call.record.to_bytes(),
        })
    };
    let Answer { result, diagnostics } = answer(provider, &request.type_name, &[], work).await;
    ImportResponse { imported_resources: result.into_iter().collect(), diagnostics }
}

pub async fn read_data_source(provider: &Provider, request: ConfigRequest) -> StateResponse {
    let work = async |call: &mut Call| {
        let fields = &call.kind.data_source_fields;
        let config = Received::new(request.config.as_ref(), fields)?;
        // A data source has nowhere to keep a salt, and what derives from a secret must not change
        // with every run.
        if fields.iter().any(|field| field.secret) {
            call.client = call.connection.unsalted_client();
        }
        let stranger = call.new_ownership(&Value::Null);
        let (existing, _) = call.find(&stranger, &call.input(&config.json)).await?;
        let mut state = config.json.clone();
        for field in fields.iter().filter(|field| field.role == Role::Output) {
            state[&field.key] = call.state_value(&existing.attributes, field);
        }
        state[ID] = json!(existing.address);
        Ok(encode(&state, fields, &[&config]))
    };
    let Answer { result, diagnostics } = answer(provider, &request.type_name, &[], work).await;
    StateResponse { state: result.flatten(), diagnostics }
}

impl Call<'_> {
    /// Returns the state of the resource at `id`.
    async fn import(&mut self, id: &str) -> Result<Value, Error> {
        let mut ownership = self.new_ownership(&Value::Null);
        let mut input = self.input(&self.parse_id(id)?);
        input.options.export = true;
        let (mut existing, resolved) = self.find(&ownership, &input).await?;
        // With the owner that its tags name, it is ours from now on. If that owner is of another
        // stack or stage, the next apply changes the tags.
        if let Some(owner) = &existing.facts.owner {
            ownership.owner = owner.clone();
        }

        let found = existing.export.take().map_or(input.props, |export| export.props.into());
        let found: Value = (self.kind.fields.iter().filter(|field| field.is_prop()))
            .map(|field| (&field.key, fit(&found[&field.key], &field.shape)))
            .filter(|(_, value)| !value.is_null())
            .collect();
        self.record.props = Some(found.clone());
        self.record.found = true;
        let props = self.check_leniently(&found)?;
        let mut state = json!({ OWNERSHIP: ownership });
        self.show(&mut state, &found, &props, existing, resolved)?;
        Ok(state)
    }

    /// Returns the props that say which resource is meant. An id is an address, or those as JSON.
    fn parse_id(&self, id: &str) -> Result<Value, Error> {
        let manifest = &self.kind.manifest;
        let keys = &manifest.keys;
        if let Ok(Value::Object(props)) = serde_json::from_str(id)
            && keys.iter().all(|key| props.contains_key(key))
        {
            return Ok(props.into());
        }
        let refuse = |form: String| {
            let message = format!("`{id}` is not an id of this type: expected {form}");
            Err(Error::of(Code::Usage, message))
        };
        if !keys.iter().all(|key| manifest.props["properties"][key]["type"] == "string") {
            return refuse(format!("a JSON object with {}", keys.join(", ")));
        }
        let parts: Vec<_> = id.splitn(keys.len(), '/').filter(|part| !part.is_empty()).collect();
        if parts.len() != keys.len() {
            return refuse(self.kind.respell(&keys.join("/")));
        }
        Ok(keys.iter().zip(parts).collect())
    }

    /// Returns the resource, which must exist, and what the aliases in the props stand for.
    async fn find(&self, reader: &Ownership, input: &Input) -> Result<(Existing, Members), Error> {
        let Observation { existing, resolved } = self.read(reader, input).await?;
        let Some(existing) = existing else {
            let place = self.kind.respell(&input.props.to_string());
            let message = format!("there is no {} at {place}", self.kind.name);
            let hint = "check the name, the account and the region";
            return Err(Error::of(Code::NotFound, message).with_hint(hint));
        };
        Ok((existing, resolved))
    }
}
