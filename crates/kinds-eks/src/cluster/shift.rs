//! One setting of a cluster, as it is and as it should be.

use ekstep_resource::diff::{Diff, same_set};
use serde::Serialize;

use super::model::{
    AccessConfig, Attributes, ComputeConfig, Logging, NetworkConfig, Props, Switch, UpgradePolicy,
    VpcConfig,
};
use super::tuning::{
    ApiServerConfig, ControllerManagerConfig, RemoteNetworkConfig, ScalingConfig, SchedulerConfig,
};

/// The settings that props and attributes have in common.
#[derive(Default)]
pub(super) struct Settings<'a> {
    pub access: Option<&'a AccessConfig>,
    pub vpc: Option<&'a VpcConfig>,
    pub logging: Option<&'a Logging>,
    pub compute: Option<&'a ComputeConfig>,
    pub upgrade_policy: Option<&'a UpgradePolicy>,
    pub deletion_protection: Option<bool>,
    pub network: Option<&'a NetworkConfig>,
    pub zonal_shift: Option<&'a Switch>,
    pub remote: Option<&'a RemoteNetworkConfig>,
    pub scaling: Option<&'a ScalingConfig>,
    pub api_server: Option<&'a ApiServerConfig>,
    pub scheduler: Option<&'a SchedulerConfig>,
    pub controllers: Option<&'a ControllerManagerConfig>,
}

impl<'a> Settings<'a> {
    fn declared(props: &'a Props) -> Self {
        Settings {
            access: props.access_config.as_ref(),
            vpc: Some(&props.resources_vpc_config),
            logging: props.logging.as_ref(),
            compute: props.compute_config.as_ref(),
            upgrade_policy: props.upgrade_policy.as_ref(),
            deletion_protection: props.deletion_protection,
            network: props.kubernetes_network_config.as_ref(),
            zonal_shift: props.zonal_shift_config.as_ref(),
            remote: props.remote_network_config.as_ref(),
            scaling: props.control_plane_scaling_config.as_ref(),
            api_server: props.kube_api_server_config.as_ref(),
            scheduler: props.kube_scheduler_config.as_ref(),
            controllers: props.kube_controller_manager_config.as_ref(),
        }
    }

    fn observed(cluster: &'a Attributes) -> Self {
        Settings {
            access: cluster.access_config.as_ref(),
            vpc: cluster.resources_vpc_config.as_ref(),
            logging: cluster.logging.as_ref(),
            compute: cluster.compute_config.as_ref(),
            upgrade_policy: cluster.upgrade_policy.as_ref(),
            deletion_protection: cluster.deletion_protection,
            network: cluster.kubernetes_network_config.as_ref(),
            zonal_shift: cluster.zonal_shift_config.as_ref(),
            remote: cluster.remote_network_config.as_ref(),
            scaling: cluster.control_plane_scaling_config.as_ref(),
            api_server: cluster.kube_api_server_config.as_ref(),
            scheduler: cluster.kube_scheduler_config.as_ref(),
            controllers: cluster.kube_controller_manager_config.as_ref(),
        }
    }
}

/// A list whose order means nothing.
#[derive(Clone, Default, Serialize)]
pub(super) struct Set<T = String>(pub Vec<T>);

impl<T: PartialEq> PartialEq for Set<T> {
    fn eq(&self, other: &Self) -> bool {
        same_set(&self.0, &other.0)
    }
}

/// One setting, as it is and as it should be.
pub(super) struct Shift<T> {
    pub path: &'static str,
    pub from: Option<T>,
    pub to: Option<T>,
}

impl<T: PartialEq + Serialize> Shift<T> {
    pub fn differs(&self) -> bool {
        self.from != self.to
    }

    /// Records the change, and says whether there is one whose outcome is known.
    pub fn record(&self, diff: &mut Diff) -> bool {
        let is_change = self.differs() && diff.problems.can_judge(self.path);
        if is_change {
            diff.update(self.path, &self.from, &self.to);
        }
        is_change
    }
}

pub(super) struct Sources<'a> {
    pub declared: Settings<'a>,
    previous: Option<Settings<'a>>,
    observed: Settings<'a>,
}

impl<'a> Sources<'a> {
    pub fn new(
        props: &'a Props,
        previous_props: Option<&'a Props>,
        cluster: &'a Attributes,
    ) -> Self {
        Sources {
            declared: Settings::declared(props),
            previous: previous_props.map(Settings::declared),
            observed: Settings::observed(cluster),
        }
    }

    /// The way from a cluster that has every default to one like this.
    pub fn from_defaults_to(cluster: &'a Attributes) -> Self {
        Sources {
            declared: Settings::observed(cluster),
            previous: None,
            observed: Settings::default(),
        }
    }

    /// A setting that was never declared is left alone. One that was dropped from the props goes
    /// back to its default, or stays as it is if it has none.
    pub fn shift<T: Clone>(
        &self,
        path: &'static str,
        default: Option<T>,
        pick: fn(&Settings) -> Option<T>,
    ) -> Shift<T> {
        let from = pick(&self.observed).or(default.clone());
        let reset = self.previous.as_ref().and_then(pick).and(default);
        Shift { path, to: pick(&self.declared).or(reset).or(from.clone()), from }
    }
}
