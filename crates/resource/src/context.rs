//! What a kind works with while it observes, converges or removes one resource.

use ekstep_machine::Io;

use crate::call::Call;
use crate::error::{Result, to_json};
use crate::input::{Input, Untyped};
use crate::lifecycle::erased::{Sighting, Typed};
use crate::lifecycle::{self, claim};
use crate::place::Place;
use crate::resource::Resource;

/// One operation on one resource whose place is known.
pub struct Context<'a, R: Resource> {
    /// The operation: its verb, subject, options and timeouts.
    pub call: &'a Call,
    /// Its way out.
    pub io: &'a Io,
    /// Its input, with the aliases resolved.
    pub input: &'a Input<R>,
    /// Where the resource is.
    pub place: &'a Place,
    pub(crate) instance: &'a Typed<R>,
}

impl<R: Resource> Context<'_, R> {
    /// What messages call the resource: `node group workers`.
    pub fn title(&self) -> String {
        format!("{} {}", R::META.noun, self.place.name)
    }

    /// Observes a resource that should be there, with a second look if the first is a surprise.
    pub async fn expect(&self) -> Result<Option<R::Observed>> {
        lifecycle::expect(self.call, self.instance).await?;
        Ok(self.instance.latest.take())
    }

    /// Keeps what a look that found no resource has learnt on the way, such as the region's zones.
    pub fn keep_surroundings(&self, seen: R::Observed) {
        self.instance.surroundings.replace(Some(seen));
    }

    /// What [`Context::keep_surroundings`] was last given, so that `converge` need not ask again.
    pub fn take_surroundings(&self) -> Option<R::Observed> {
        self.instance.surroundings.take()
    }

    /// Whether this is the very resource that the host remembers, and not just one at its place.
    pub fn is_stored(&self, seen: &R::Observed) -> bool {
        claim::is_stored(self.instance, &self.sighting(seen).facts)
    }

    /// Fails unless this call may change what was seen. From now on, a failure of the call reports
    /// these attributes as left behind.
    pub fn claim(&self, seen: &R::Observed) -> Result<()> {
        claim::claim(&R::META, self.call, self.sighting(seen))
    }

    /// Says that the resource is gone, so that a failure of the call leaves nothing behind.
    pub fn gone(&self) {
        self.call.left_behind.take();
    }

    /// Fails if what was seen differs from the props in a way that only a replacement can mend, or
    /// that the kind's `diff` refuses.
    pub fn require_in_place(&self, seen: &R::Observed) -> Result<()> {
        let Sighting { attributes, facts } = self.sighting(seen);
        let instance = Typed::<R>::new(Untyped { attributes, ..self.input.json.clone() })?;
        let title = claim::title(&R::META, &facts);
        lifecycle::compare(&R::META, &instance).require_in_place(&title)
    }

    pub(crate) fn sighting(&self, seen: &R::Observed) -> Sighting {
        let attributes = R::attributes(self, seen);
        Sighting { facts: R::facts(self.input, &attributes), attributes: to_json(&attributes) }
    }
}
