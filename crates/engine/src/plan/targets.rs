//! `--target` and `roll`, which plan only a part of a stack. The guards still see all of it.

use std::collections::{BTreeSet, HashMap};

use ekstep_host::{Code, Error};
use ekstep_state::Instance;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Action, Bystander, Decision, Goal, Interest, Planner, Refusal};
use crate::Workspace;

impl Workspace {
    /// The resources to plan, unless that is all of them. An apply takes in what they depend on,
    /// and a destroy what depends on them.
    pub(super) fn targets(&self, goal: Goal) -> Result<Option<BTreeSet<String>>, Error> {
        if let Some(rehearsal) = &self.rehearsal {
            return Ok(Some(rehearsal.resources.clone()));
        }
        let request = &self.options.request;
        if request.targets.is_empty() && request.roll.is_empty() {
            return Ok(None);
        }
        let stored: Vec<_> = self.state.snapshot().resources.keys().cloned().collect();
        let names = [&request.targets[..], &request.roll, &request.replace].concat();
        let mut ids = self.stack.ids_named(&names, &stored)?;
        if goal == Goal::Apply {
            let needed =
                self.stack.with_dependencies(ids.iter().filter_map(|id| self.stack.resource(id)));
            ids.extend(needed.into_iter().map(String::from));
            return Ok(Some(ids));
        }
        let users = self.users();
        let mut unvisited: Vec<_> = ids.iter().cloned().collect();
        while let Some(id) = unvisited.pop() {
            let further = users.get(&id).into_iter().flatten().filter(|&it| ids.insert(it.clone()));
            unvisited.extend(further.cloned());
        }
        Ok(Some(ids))
    }

    /// By id, the resources that the state holds and that use it, by the state or by the file.
    fn users(&self) -> HashMap<String, BTreeSet<String>> {
        let mut users = HashMap::<_, BTreeSet<_>>::new();
        for (id, instances) in &self.state.snapshot().resources {
            let declared = self.stack.resource(id).map(|resource| &resource.settings);
            let settings = instances.iter().map(|instance| &instance.settings).chain(declared);
            for used in settings.flat_map(|settings| &settings.depends_on) {
                users.entry(used.clone()).or_default().insert(id.clone());
            }
        }
        users
    }
}

impl Planner {
    pub(super) fn is_targeted(&self, id: &str) -> bool {
        self.targets.as_ref().is_none_or(|ids| ids.contains(id))
    }

    /// Whether the user has named only a part of the stack. A rehearsal plans a part too, but the
    /// plan that it tries out has passed the rules for targets already.
    pub(super) fn is_partial(&self) -> bool {
        self.targets.is_some() && self.workspace.rehearsal.is_none()
    }

    /// Refuses to take the nodes of one of the `paced` groups while a canary is no target. That
    /// canary has not been read, so nothing shows that it has gone first.
    pub(super) fn require_the_canaries(
        &self,
        decisions: &[Decision],
        paced: &BTreeSet<String>,
    ) -> Result<(), Refusal> {
        let canaries = &self.workspace.stack.upgrades.canaries;
        let follows_them = |it: &&Decision| {
            let goes_back = it.declared.as_ref().is_some_and(|it| it.goes_first);
            paced.contains(&it.id)
                && !(canaries.contains(&it.id) || it.action == Action::Create || goes_back)
        };
        if self.is_partial()
            && let Some(canary) = canaries.iter().find(|id| !self.is_targeted(id))
            && let Some(group) = decisions.iter().find(follows_them)
        {
            let message =
                format!("its nodes may go only after the canary `{canary}`, which is left out");
            let error =
                Error::of(Code::Protected, message).with_hint(format!("add --target {canary}"));
            return Err(Refusal::of(&group.id, error));
        }
        Ok(())
    }

    /// Refuses a plan that would leave a resource behind that is no target, and adds all such
    /// resources as bystanders if the plan deletes anything.
    pub(super) async fn spare_the_rest(
        &self,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), Refusal> {
        if !self.is_partial() {
            return Ok(());
        }
        let users = self.workspace.users();
        for decision in decisions.iter() {
            let takes_waves =
                decision.declared.as_ref().is_some_and(|it| !it.waves.is_empty() || it.goes_last);
            let may_delete =
                decision.deletions().next().is_some() || decision.action == Action::MayReplace;
            let mut left_out = users.get(&decision.id).into_iter().flatten();
            if (takes_waves || may_delete)
                && let Some(user) = left_out.find(|id| !self.is_targeted(id))
            {
                let message = format!("`{user}` depends on it, and would be left behind");
                let error =
                    Error::of(Code::Protected, message).with_hint(format!("add --target {user}"));
                return Err(Refusal::of(&decision.id, error));
            }
        }
        if !decisions.iter().any(Decision::is_destructive) {
            return Ok(());
        }
        let stored = self.workspace.state.snapshot().resources.clone();
        let rest: Vec<_> =
            stored.into_values().flatten().filter(|it| !self.is_targeted(&it.id)).collect();
        let read = |instance: Instance| async move {
            self.read_as_applied(&instance).await.map_err(|error| Refusal::of(&instance.id, error))
        };
        let found: Vec<_> = stream::iter(rest)
            .map(read)
            .buffered(self.workspace.options.parallel)
            .try_collect()
            .await?;
        let bystanders = found.iter().flatten().filter_map(|found| {
            Some((
                &*found.instance.id,
                &*found.instance.kind,
                Bystander::of(found, Interest::NoTarget)?,
            ))
        });
        super::bystanders::attach(bystanders.collect(), decisions);
        Ok(())
    }

    /// `roll` must not carry out whatever else is pending in the file.
    pub(super) fn require_only_rolls(&self, decisions: &[Decision]) -> Result<(), Refusal> {
        let rolls = self.workspace.owed().rolls.clone();
        for decision in decisions.iter().filter(|_| !rolls.is_empty()) {
            let is_rolled = rolls.contains(&decision.id);
            let is_as_applied = match decision.instance() {
                Some(instance) if is_rolled => {
                    decision.action == Action::Update
                        && instance.props.as_deref() == decision.props()
                }
                _ => decision.action == Action::Noop,
            };
            let error = if is_rolled && !self.has_nodes(&decision.kind) {
                Error::of(
                    Code::Usage,
                    format!("the component cannot roll the nodes of {}", decision.kind),
                )
                .with_hint("to make it again, use `apply --replace`")
            } else if !is_as_applied {
                Error::of(Code::Usage, "it has changes pending").with_hint("apply the file first")
            } else {
                continue;
            };
            return Err(Refusal::of(&decision.id, error));
        }
        Ok(())
    }
}
