//! The order among the stacks of one namespace, and the outputs that one takes from another.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_engine::Goal;
use ekstep_protocol::Members;
use ekstep_state::Layout;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::Pass;
use super::object::is_ready;
use super::standing::{Halt, Standing};
use super::tenancy::Tenancy;
use crate::api::{Reason, Stack};

/// How many stacks are followed in search of a cycle.
const MOST_FOLLOWED: usize = 64;
/// How many whole stacks are held at once while a namespace is searched.
const PAGE_SIZE: u32 = 20;

impl Pass<'_> {
    /// Fails until the stacks that come first are done. Gives the outputs that this one uses.
    pub(super) async fn await_neighbours(
        &self,
        goal: Goal,
    ) -> Result<BTreeMap<String, Members>, Halt> {
        let uses = &self.object.status.uses_outputs_of;
        let needed: BTreeSet<_> =
            self.object.spec().depends_on.iter().chain(uses).cloned().collect();
        self.leader.roster.note_neighbours(self.key, needed.clone());
        // Stacks that are all ready can form one too, and would then wake one another for ever.
        self.refuse_a_cycle(needed.clone()).await?;
        if goal == Goal::Destroy {
            self.await_dependents().await?;
        }
        let mut outputs = BTreeMap::new();
        for name in &needed {
            match self.neighbour(name).await? {
                Some(other) if is_ready(&other) || goal == Goal::Destroy => {
                    if uses.contains(name) {
                        outputs.extend(self.outputs_of(&other).await?.map(|it| (name.clone(), it)));
                    }
                }
                // A destroy goes by the state, so it still works after the other stack has gone.
                None if goal == Goal::Destroy => {}
                None => return Err(waiting_for(format!("The stack `{name}` does not exist."))),
                Some(_) => return Err(waiting_for(format!("The stack `{name}` is not ready."))),
            }
        }
        Ok(outputs)
    }

    fn stacks(&self) -> Api<Stack> {
        Api::namespaced(self.leader.operator.client.clone(), &self.key.namespace)
    }

    /// A name from `${output:…}` is a user's text, so it goes into the URL only if an object can have it.
    async fn neighbour(&self, name: &str) -> Result<Option<Stack>, Halt> {
        let is_of_a_name = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_of_a_name) {
            let problem = format!("`{name}` cannot be the name of a Stack in this namespace");
            return Err(Standing::of_problem(Reason::InvalidStack, problem).into());
        }
        Ok(self.stacks().get_opt(name).await?)
    }

    /// Whoever can write a status could name any state there. So the state is found as its own pass would.
    async fn outputs_of(&self, other: &Stack) -> Result<Option<Members>, Halt> {
        let Some(state) = other.status.as_ref().and_then(|it| it.state.as_ref()) else {
            return Ok(None);
        };
        let key = self.key.neighbour(&other.name_any());
        let tenancy = Tenancy::of(&self.leader.operator, &key, &other.spec.account).await?;
        let name = tenancy.state_name(&state.stage).map_err(waiting_for)?;
        let (_, storage) = tenancy.connect().await?;
        Ok(Some(storage.store(&name, Layout::Shared).await?.load().await?.outputs))
    }

    async fn refuse_a_cycle(&self, mut unvisited: BTreeSet<String>) -> Result<(), Halt> {
        let mut visited = BTreeSet::new();
        while let Some(name) = unvisited.pop_first().filter(|_| visited.len() < MOST_FOLLOWED) {
            if name == self.key.name {
                let problem =
                    "spec.dependsOn: this stack depends on itself, directly or through others";
                return Err(Standing::of_problem(Reason::InvalidStack, problem).into());
            }
            if visited.insert(name.clone())
                && let Ok(Some(other)) = self.neighbour(&name).await
            {
                unvisited.extend(dependencies_of(&other).cloned());
            }
        }
        Ok(())
    }

    /// Stacks are deleted in the reverse of the order in which they are made.
    async fn await_dependents(&self) -> Result<(), Halt> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let page = self.stacks().list(&params).await?;
            let is_a_dependent = |other: &&Stack| {
                other.name_any() != self.key.name
                    && dependencies_of(other).any(|it| *it == self.key.name)
            };
            if let Some(name) = page.iter().find(is_a_dependent).map(ResourceExt::name_any) {
                self.leader.roster.note_neighbours(self.key, [name.clone()].into());
                return Err(waiting_for(format!("The stack `{name}` still depends on this one.")));
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}

fn dependencies_of(stack: &Stack) -> impl Iterator<Item = &String> {
    stack.spec.depends_on.iter().chain(stack.status.iter().flat_map(|it| &it.uses_outputs_of))
}

fn waiting_for(message: String) -> Halt {
    Standing::new(Reason::AwaitingDependency, message).into()
}
