//! Reaching a resource's cluster, and finding its objects there.

use ekstep_machine::try_join_all;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};

use super::{Job, Mode, Want, Wants};
use crate::cluster::{Api, Cluster, Endpoint, Live, Reference, eks_name, not_served};

/// What one look at a cluster showed.
#[derive(Clone)]
pub struct Survey {
    pub cluster: Cluster,
    /// Where the resource's one object is or would be. Nothing for a kind that has several.
    pub place: Option<Reference>,
    /// Those of the resource's objects that exist.
    pub objects: Vec<Live>,
}

impl Survey {
    /// The one object of a kind that has only one.
    pub fn object(&self) -> Option<&Live> {
        self.objects.first().filter(|_| self.place.is_some())
    }

    pub(super) fn api<'a>(&'a self, call: &'a Call) -> Api<'a> {
        Api { call, connection: &self.cluster.connection }
    }
}

impl Want {
    /// Gives nothing if the cluster does not serve its kind.
    pub(super) async fn locate<'a>(&self, api: Api<'a>) -> Result<Option<Endpoint<'a>>> {
        api.locate(&self.place, self.plural).await
    }

    async fn fetch(&self, api: Api<'_>) -> Result<Option<Live>> {
        match self.locate(api).await? {
            Some(endpoint) => endpoint.get().await,
            None => Ok(None),
        }
    }
}

impl Job<'_> {
    /// Gives nothing if the cluster is gone, or if it or the object is not yet known.
    pub(super) async fn survey(&self, call: &Call) -> Result<Option<Survey>> {
        let Some(cluster) = self.connect(call).await? else { return Ok(None) };
        // Stored attributes win over props, because they say where the object really is.
        let stored = self.stored.as_ref().and_then(|stored| stored.place.as_ref());
        let place = match self.declared(&[]) {
            declared if stored.is_some() && declared.may_leave(stored) => stored.cloned(),
            Wants::One(want) => Some(want.place),
            Wants::Unplaced { .. } => return Ok(None),
            Wants::Several(_) => None,
        };
        let mut seen = Survey { cluster, place, objects: Vec::new() };
        self.look(call, &mut seen).await?;
        Ok(Some(seen))
    }

    /// Reaches the cluster that holds the resource, or that would hold it.
    async fn connect(&self, call: &Call) -> Result<Option<Cluster>> {
        let stored = self.stored.as_ref().map(|stored| &stored.cluster);
        // The props come first, as they may hold a new name for the same cluster.
        if let Some(connection) = &self.props.in_cluster().connection()
            && stored.is_none_or(|stored| stored.connection != *connection)
            && let Some(cluster) = (Api { call, connection }).identify().await?
            && stored.is_none_or(|stored| stored.id == cluster.id)
        {
            return Ok(Some(cluster));
        }
        let Some(Cluster { connection, id }) = stored else { return Ok(None) };
        match (Api { call, connection }).identify().await? {
            Some(cluster) if cluster.id == *id => Ok(Some(cluster)),
            Some(other) if eks_name(connection).is_none() => {
                let message = format!(
                    "{connection} leads to another cluster ({}) than the one that holds this resource ({id})",
                    other.id
                );
                Err(Error::new(Code::WrongCluster, message)
                    .hint("point the context at the right cluster, or use another state folder"))
            }
            // In one account and region, an EKS cluster's name is free only once it is deleted.
            _ => Ok(None),
        }
    }

    /// Brings the objects of a survey up to date.
    pub(super) async fn look(&self, call: &Call, seen: &mut Survey) -> Result<()> {
        seen.objects.clear();
        let (api, wants) = (seen.api(call), self.wants(seen));
        let fetched = try_join_all(wants.iter().map(|want| want.fetch(api))).await?;
        let mut objects: Vec<_> = fetched.into_iter().flatten().collect();
        if let Some(kind) = self.props.collection() {
            let mut listed = api.list(kind).await?;
            listed.retain(|live| {
                self.has_marked(live)
                    && !objects.iter().any(|known| known.reference().is_same(live.reference()))
            });
            objects.append(&mut listed);
        }
        seen.objects = objects;
        Ok(())
    }

    pub(super) async fn preflight(&self, call: &Call) -> Result<()> {
        // Whatever is missing now may be about to be made.
        if self.input.waits_for_others() || !self.input.unknown.is_empty() {
            return Ok(());
        }
        let seen = self.survey(call).await?.ok_or_else(|| self.no_cluster())?;
        let wants = self.wants(&seen);
        for want in wants.iter().filter(|want| want.mode != Mode::Absent) {
            want.locate(seen.api(call)).await?.ok_or_else(|| not_served(&want.place))?;
        }
        require_targets(&wants, &seen)
    }

    pub(super) fn no_cluster(&self) -> Error {
        let connection = self.props.in_cluster().connection().unwrap_or_default();
        Error::new(Code::NotFound, format!("there is no cluster at {connection}"))
            .hint("check the name, the account and the region")
    }
}

/// Fails if an object to patch or to read is missing.
pub(super) fn require_targets(wants: &[Want], seen: &Survey) -> Result<()> {
    for want in wants.iter().filter(|want| want.find(&seen.objects).is_none()) {
        let verb = match want.mode {
            Mode::Patch => "patch",
            Mode::Read => "read",
            Mode::Own | Mode::Absent | Mode::Merge => continue,
        };
        let (title, connection) = (want.place.title(), &seen.cluster.connection);
        let message = format!("there is no {title} to {verb} in {connection}");
        return Err(Error::new(Code::NotFound, message)
            .hint("check its name and namespace, or name what creates it in dependsOn"));
    }
    Ok(())
}
