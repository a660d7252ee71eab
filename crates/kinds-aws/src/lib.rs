//! The kinds under a cluster. Most are several AWS objects under one name.
//!
//! Each kind observes, and then says in a pure function which steps lead from there to its props,
//! or to nothing. `diff` shows those steps, and `reconcile` and `delete` take them and look again
//! until none is left. So a plan and an apply cannot disagree, and a crash loses nothing.

pub(crate) mod bootstrap;
pub(crate) mod bucket;
mod drive;
mod ec2;
pub(crate) mod instance;
pub(crate) mod launch_template;
mod lifecycle;
pub(crate) mod load_balancer;
pub(crate) mod network;
mod permissions;
mod plan;
pub(crate) mod scaling_group;
pub(crate) mod security_groups;
mod site;
mod tagging;

use ekstep_machine::Io;
use ekstep_resource::call::Timeouts;
use ekstep_resource::diff::Fields;
use ekstep_resource::kind::{Actions, Declared, Entry, Running, declare};
use ekstep_resource::props::Problems;
use schemars::JsonSchema;
use serde_json::{Map, Value};

use self::plan::Plan;
use self::site::Site;

/// The kinds of this family.
pub const KINDS: &[Declared] = &[
    bootstrap::KIND,
    bucket::KIND,
    instance::KIND,
    launch_template::KIND,
    load_balancer::KIND,
    network::KIND,
    scaling_group::KIND,
    security_groups::KIND,
];

/// Values for aliases, by JSON Pointer into the props.
type Resolved = Map<String, Value>;

/// What a kind supplies.
struct Rules {
    /// What messages call it.
    noun: &'static str,
    longest_name: usize,
    /// Whether its names are in lower case.
    lower_case: bool,
    /// The attribute that identifies its main object. If that object is gone and others are left,
    /// they are replaced as a whole.
    anchor: &'static str,
    actions: Actions,
    /// What the actions of a service may be narrowed to. `NAME` stands for the resource's name.
    arns: &'static [(&'static str, &'static str)],
    /// What AWS does with the caller's rights, each with its ARN.
    indirect: &'static [(&'static str, &'static str)],
    check: fn(&Value, &mut Problems),
    resolve: for<'a> fn(&'a Site) -> Running<'a, Resolved>,
    /// Gives what the other functions need to know. Its `tags` are null if nothing exists.
    observe: for<'a> fn(&'a Site) -> Running<'a>,
    /// The attributes but for `name` and `tags`.
    describe: fn(&Site, &Value) -> Value,
    converge: fn(&mut Plan),
    remove: fn(&mut Plan),
    /// What is lost with it.
    loss: &'static str,
    /// The names of all that exist.
    names: Option<for<'a> fn(&'a Io) -> Running<'a>>,
}

const fn kind<Props: JsonSchema, Attributes: JsonSchema>(
    name: &'static str,
    rules: &'static Rules,
    [immutable, stable]: [&'static [&'static str]; 2],
    minutes: u64,
) -> Declared {
    declare::<Props, Attributes>(Entry {
        name,
        fields: Fields { keys: &["name"], immutable, stable, echoed: &["name"] },
        timeouts: Timeouts { timeout_ms: minutes * 60_000, queue_length: 1 },
        container: false,
        actions: rules.actions,
        logic: rules,
    })
}

fn no_aliases<'a>(_: &'a Site) -> Running<'a, Resolved> {
    Box::pin(async { Ok(Resolved::new()) })
}

#[expect(dead_code, reason = "these types only give schemas")]
mod model {
    use schemars::JsonSchema;

    use ekstep_resource::tags::Tags;

    #[derive(JsonSchema)]
    pub(super) struct Named {
        /// A fixed name. Leave it out for a generated one, which lets a replacement come before
        /// the old one goes.
        name: Option<String>,
        /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
        tags: Option<Tags>,
    }

    #[derive(JsonSchema)]
    pub(super) struct Found {
        /// Its name.
        name: String,
        /// All its tags, ownership tags included.
        tags: Tags,
    }
}
