//! A cloud that holds what a real account was seen to hold, for trying changes out.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::eks::{Eks, Offers};
use crate::service::Service;
use crate::world::World;
use crate::{Cloud, Fleet, Request, Response, Settings, query};

/// The reads that show what AWS offers. No write changes their answers.
const CATALOGUES: [&str; 7] = [
    "DescribeAddonConfiguration",
    "DescribeAddonVersions",
    "DescribeAvailabilityZones",
    "DescribeClusterVersions",
    "DescribeImages",
    "DescribeInstanceTypes",
    "GetParameter",
];

/// A copy of the clusters, node groups, add-ons and launch templates that some replies describe.
///
/// Work that was under way counts as not begun, and what was being deleted is left out.
pub struct Replica {
    cloud: Cloud,
    /// By path and body, what AWS answered about its catalogues.
    catalogues: HashMap<(String, Vec<u8>), Response>,
}

impl Replica {
    /// `exchanges` are reads with AWS's replies, in any order.
    pub fn new(settings: Settings, now: u64, exchanges: &[(Request, Response)]) -> Replica {
        let mut world = World::default();
        (world.settings, world.now, world.real_offers) = (settings, now, Some(Offers::default()));
        let (mut catalogues, mut of_eks) = (HashMap::new(), Vec::new());
        for (request, response) in exchanges.iter().filter(|(_, response)| response.status == 200) {
            let service = Service::named(&request.service);
            let action = service.map_or_else(|| Eks::action(request), |it| it.action(request));
            if action.is_some_and(|action| CATALOGUES.contains(&action)) {
                catalogues.insert((request.path.clone(), request.body.clone()), response.clone());
            }
            let in_xml = || query::read_reply(&response.body).unwrap_or_default();
            match request.service.as_str() {
                "eks" => {
                    of_eks.extend(serde_json::from_slice(&response.body).map(|it| (request, it)))
                }
                "ec2" => world.copy_from_ec2(&in_xml()),
                "autoscaling" => world.group_tags.copy(&in_xml()["DescribeTagsResult"]["Tags"]),
                _ => {}
            }
        }
        let eks = Eks::copy(&mut world, &of_eks);
        Replica { cloud: Cloud { world, eks }, catalogues }
    }

    /// Like [`Cloud::handle`].
    pub fn handle(&mut self, now: u64, request: &Request) -> Response {
        let recorded = self.catalogues.get(&(request.path.clone(), request.body.clone()));
        recorded.cloned().unwrap_or_else(|| self.cloud.handle(now, request))
    }

    /// Like [`Cloud::fleets`].
    pub fn fleets(&mut self, now: u64) -> Vec<(String, Fleet)> {
        self.cloud.fleets(now)
    }
}

/// A member of a reply, or its default if that is absent or of a form which is not known here.
pub(crate) fn member<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

pub(crate) fn text(value: &Value) -> String {
    member(value)
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A time of EKS, in epoch milliseconds.
pub(crate) fn millis(value: &Value) -> u64 {
    (member::<f64>(value) * 1000.0).round() as u64
}
