//! A group's size, which an autoscaler may own.

use super::Nodegroup;
use super::model::Props;
use super::settings::Scaling;
use crate::kind::Input;

fn declared_size(props: &Props) -> Option<i64> {
    props.scaling_config?.desired_size
}

/// The declared size, if the policy says that it overrides the current one.
pub(super) fn imposed_size(props: &Props, olds: Option<&Props>) -> Option<i64> {
    let size = declared_size(props);
    match props.desired_size_policy.as_deref() {
        Some("enforce") => size,
        Some("initial") => None,
        _ => size.filter(|_| olds.is_some_and(|olds| declared_size(olds) != size)),
    }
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
    let Some(declared) = props.scaling_config.filter(|scaling| *scaling != Scaling::default())
    else {
        // EKS's own maximum of two would be too low for a wider roll.
        let max_size = props.update_config.as_ref()?.max_unavailable.filter(|count| *count > 2);
        return max_size.and(Some(Scaling { min_size: Some(1), max_size, desired_size: Some(2) }));
    };
    let fewest = declared.min_size.or(Some(1));
    let smallest = Scaling { min_size: fewest, max_size: Some(1), desired_size: fewest };
    Some(wanted(props, declared.desired_size, smallest))
}

/// What `current` should become. The size is clamped into the declared bounds, and bounds that
/// are not declared give way to what is.
pub(super) fn wanted(props: &Props, imposed: Option<i64>, current: Scaling) -> Scaling {
    let declared = props.scaling_config.unwrap_or_default();
    let size = imposed.or(current.desired_size).map(|size| {
        size.max(declared.min_size.unwrap_or(size)).min(declared.max_size.unwrap_or(i64::MAX))
    });
    let unavailable = props.update_config.as_ref().and_then(|update| update.max_unavailable);
    Scaling {
        min_size: declared.min_size.or(current.min_size.min(size)),
        max_size: declared.max_size.or(current.max_size.max(size).max(unavailable)),
        desired_size: size,
    }
}
