//! One request about one resource, and the calls to the component that it can make.

use data_encoding::BASE64;
use ekstep_host::typed::{Client, Observation, add_default_tags};
use ekstep_host::{Code, Error, Level, Note, Subject};
use ekstep_protocol::{Claim, Diff, Input, Options};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::ownership::Ownership;
use super::record::Record;
use crate::diagnostics::{errors, warning};
use crate::kind::Kind;
use crate::plugin::messages::Diagnostic;
use crate::provider::{Connection, Provider};
use crate::types::Field;
use crate::value::fit;

pub struct Call<'a> {
    provider: &'a Provider,
    pub connection: &'a Connection,
    pub kind: &'a Kind,
    /// It has the resource's own salt, so that secrets compare from run to run.
    pub client: Client,
    pub record: Record,
    warnings: Mutex<Vec<String>>,
}

/// The result of a request, unless it failed, with its warnings and errors.
pub struct Answer<T> {
    pub result: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Runs `work` for a resource of the given type, whose private state is `private`.
pub async fn answer<T>(
    provider: &Provider,
    type_name: &str,
    private: &[u8],
    work: impl AsyncFnOnce(&mut Call) -> Result<T, Error>,
) -> Answer<T> {
    let mut call = match Call::new(provider, type_name, private) {
        Ok(call) => call,
        Err(error) => return Answer { result: None, diagnostics: errors(&error, None) },
    };
    let result = work(&mut call).await;
    let warnings = call.warnings.into_inner();
    let mut diagnostics: Vec<_> =
        warnings.iter().map(|text| warning(&call.kind.respell(text))).collect();
    if let Err(error) = &result {
        diagnostics.extend(errors(error, Some(call.kind)));
    }
    Answer { result: result.ok(), diagnostics }
}

impl<'a> Call<'a> {
    fn new(provider: &'a Provider, type_name: &str, private: &[u8]) -> Result<Self, Error> {
        let kind = provider.kind(type_name)?;
        let connection = provider.connection();
        let record = if private.is_empty() {
            Record { salt: connection.unique(), ..Record::default() }
        } else {
            Record::parse(private)?
        };
        let client = connection.client(&record.salt);
        Ok(Call { provider, connection, kind, client, record, warnings: Mutex::default() })
    }

    /// The first line of `text` is the warning's summary.
    pub fn warn(&self, text: impl Into<String>) {
        self.warnings.lock().push(text.into());
    }

    /// The props with the provider's default tags, and with placeholders for their secrets.
    fn sealed(&self, props: &Value) -> Result<Value, Error> {
        let mut props = props.clone();
        if self.kind.manifest.takes_tags() {
            add_default_tags(&mut props, &self.connection.settings.default_tags);
        }
        ekstep_engine::seal(&mut props, &self.kind.manifest.props, self.client.host())?;
        Ok(props)
    }

    /// The props validated and normalised, with placeholders for their secrets.
    pub fn check(&self, props: &Value) -> Result<Value, Error> {
        self.client.host().check(&self.kind.name, &self.sealed(props)?)
    }

    /// The same for props of the past. Today's rules may refuse those, which must not keep the
    /// resource from being read or deleted.
    pub fn check_leniently(&self, props: &Value) -> Result<Value, Error> {
        match self.check(props) {
            Err(error) if error.is(Code::InvalidProps) => self.sealed(props),
            other => other,
        }
    }

    /// An input with the options that hold for every call.
    pub fn input(&self, props: &Value) -> Input {
        let settings = &self.connection.settings;
        let options = Options {
            region: settings.region.clone(),
            tag_prefix: settings.tag_prefix.clone(),
            ignore_tags: settings.ignore_tags.clone(),
            forecast: true,
            rollback: settings.rollback,
            dry_run: true,
            ..Options::default()
        };
        Input { props: props.clone(), options, ..Input::default() }
    }

    pub fn diff(&self, ownership: &Ownership, input: &Input) -> Result<Diff, Error> {
        self.client.diff(&ownership.subject(self.kind), input)
    }

    pub async fn read(&self, ownership: &Ownership, input: &Input) -> Result<Observation, Error> {
        self.provider.unless_stopped(self.read_despite_stop(ownership, input)).await
    }

    /// Like [`Call::read`], but it goes on after Terraform has asked us to stop.
    pub async fn read_despite_stop(
        &self,
        ownership: &Ownership,
        input: &Input,
    ) -> Result<Observation, Error> {
        let subject = ownership.subject(self.kind);
        self.client.read(&subject, input, self.on_note(&subject)).await
    }

    /// Reads the resource that the state describes. Another with the same name counts as absent.
    pub async fn read_stored(
        &self,
        ownership: &Ownership,
        input: Input,
    ) -> Result<Observation, Error> {
        let input = Input { attributes: self.record.attributes.clone(), ..input };
        let mut observation = self.read(ownership, &input).await?;
        observation.existing.take_if(|it| it.facts.claim == Claim::Foreign);
        Ok(observation)
    }

    pub async fn preflight(&self, ownership: &Ownership, input: &Input) -> Result<(), Error> {
        let subject = ownership.subject(self.kind);
        let work = self.client.preflight(&subject, input, self.on_note(&subject));
        self.provider.unless_stopped(work).await
    }

    /// Like [`Call::preflight`], without its warnings. In a plan, those may be about a lack that
    /// the same plan fills.
    pub async fn preflight_quietly(
        &self,
        ownership: &Ownership,
        input: &Input,
    ) -> Result<(), Error> {
        let subject = ownership.subject(self.kind);
        self.provider.unless_stopped(self.client.preflight(&subject, input, drop)).await
    }

    /// The AWS account that the calls go to.
    pub async fn account(&self) -> Result<String, Error> {
        self.provider.unless_stopped(self.connection.account()).await
    }

    pub async fn reconcile(&self, ownership: &Ownership, input: &Input) -> Result<Value, Error> {
        let subject = ownership.subject(self.kind);
        let work = self.client.reconcile(&subject, input, self.on_note(&subject));
        self.provider.unless_stopped(work).await
    }

    pub async fn delete(&self, ownership: &Ownership, input: &Input) -> Result<(), Error> {
        let subject = ownership.subject(self.kind);
        let work = self.client.delete(&subject, input, self.on_note(&subject));
        self.provider.unless_stopped(work).await
    }

    fn on_note(&self, subject: &Subject) -> impl FnMut(Note) {
        move |note| match note.level {
            Level::Warning => self.warn(note.text),
            // Terraform puts a provider's standard error in its log.
            Level::Progress => eprintln!("[INFO] {}: {}", subject.id, note.text.escape_debug()),
        }
    }

    /// An attribute as the state holds it. Secret values are there in base64.
    pub fn state_value(&self, attributes: &Value, field: &Field) -> Value {
        let mut value = fit(&attributes[&field.key], &field.shape);
        if field.secret
            && let Value::Object(secrets) = &mut value
        {
            for secret in secrets.values_mut() {
                let bytes = secret.as_str().and_then(|text| self.client.host().unseal(text));
                *secret = json!(bytes.map(|bytes| BASE64.encode(&bytes)));
            }
        }
        value
    }
}
