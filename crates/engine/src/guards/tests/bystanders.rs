use super::*;
use crate::plan::{Bystander, Interest};

fn watching(address: &str, interest: Interest) -> Decision {
    let Removal { address, facts, .. } = old(address, When::Never);
    let bystander = Bystander { kind: KIND.into(), address, facts, interest };
    Decision { bystanders: vec![bystander], ..Decision::new("It", KIND) }
}

#[test]
fn a_bystander_is_not_lost_directly_or_with_what_holds_it() {
    let interests = [
        (Interest::Protected, "`It` is protected"),
        (Interest::Retained, "`It` is retained"),
        (Interest::NoTarget, "`It` is no target"),
        (Interest::AdoptedBy("them".into()), "home/it belongs to them"),
    ];
    for (interest, text) in interests {
        let bystander = || watching("home/it", interest.clone());
        for address in ["home", "home/it"] {
            let text = format!("{text}, but would be lost with");
            for loser in [departed("Old", old(address, When::After)), deleting("Patch", address)] {
                refuse([bystander(), loser], Code::Protected, &text);
            }
            allow([bystander(), departed("Old", old(address, When::Never))]);
        }
        allow([bystander(), departed("Old", old("home/other", When::After))]);
    }
}

#[test]
fn a_bystander_that_only_patches_is_known_by_its_address() {
    let mut patch = old("it", When::After);
    patch.facts.objects.clear();
    let both = [watching("it", Interest::Protected), departed("Old", patch)];
    refuse(both, Code::Protected, "would be lost with it");
}

#[test]
fn a_resource_spares_its_own_bystander_and_nothing_else_for_it() {
    let with_removal = |address| Decision {
        removals: vec![old(address, When::After)],
        bystanders: watching("home/it", Interest::Retained).bystanders,
        ..kept("It", "elsewhere")
    };
    refuse([with_removal("home")], Code::Protected, "`It` is retained");
    allow([with_removal("other")]);
}
