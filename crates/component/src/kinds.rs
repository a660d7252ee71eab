//! The list of kinds. The build script and the benchmark compile this file too, natively.

use ekstep_resource::provider::Families;

/// Every kind, by family.
pub const FAMILIES: Families =
    &[ekstep_kinds_aws::KINDS, ekstep_kinds_eks::KINDS, ekstep_kinds_kubernetes::KINDS];
