//! What a node group adds to the rules of size: its maximum must leave room for a roll.

use ekstep_resource::input::Input;
use ekstep_resource::sizing::Scaling;

use super::Nodegroup;
use super::model::Props;

fn declared(props: &Props) -> Scaling {
    props.scaling_config.unwrap_or_default()
}

pub(super) fn imposed_size(props: &Props, previous_props: Option<&Props>) -> Option<i64> {
    declared(props).imposed(props.desired_size_policy.as_deref(), previous_props.map(declared))
}

/// The sizes to create a group with: all three, as EKS demands, or none.
pub(super) fn initial(input: &Input<Nodegroup>) -> Option<Scaling> {
    let props = &input.props;
    // A successor must be able to take the pods of a group that the autoscaler has grown.
    if let Some(old) = &input.replaces
        && let Some(current) = old.attributes.scaling_config
    {
        return Some(wanted(props, imposed_size(props, old.props.as_ref()), current));
    }
    if declared(props) == Scaling::default() {
        // EKS's own maximum of two would be too low for a wider roll.
        let max_size = props.update_config.as_ref()?.max_unavailable.filter(|count| *count > 2);
        return max_size.and(Some(Scaling { min_size: Some(1), max_size, desired_size: Some(2) }));
    }
    Some(wanted(props, None, declared(props).fresh()))
}

pub(super) fn wanted(props: &Props, imposed: Option<i64>, current: Scaling) -> Scaling {
    let unavailable = props.update_config.as_ref().and_then(|update| update.max_unavailable);
    declared(props)
        .wanted(imposed, Scaling { max_size: current.max_size.max(unavailable), ..current })
}
