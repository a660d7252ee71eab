//! Ranges of addresses, as AWS takes and spells them.

use ekstep_resource::props::Problems;
use ipnet::{Ipv4Net, Ipv6Net};

/// AWS would clear any host bits and read back another text, so those are refused.
pub(crate) fn ipv4(text: &str) -> Option<Ipv4Net> {
    text.parse().ok().filter(|range: &Ipv4Net| range.trunc().to_string() == text)
}

/// A range of either family, as AWS spells it.
pub(crate) fn normal(text: &str) -> Option<String> {
    match text.parse::<Ipv6Net>() {
        Ok(range) => (range.trunc() == range).then(|| range.to_string()),
        Err(_) => ipv4(text).map(|range| range.to_string()),
    }
}

/// Two ranges either nest or are apart.
pub(crate) fn overlaps(left: Ipv4Net, right: Ipv4Net) -> bool {
    left.contains(&right) || right.contains(&left)
}

/// One of the blocks of `range` whose prefix is `bits` longer.
pub(crate) fn block(range: Ipv4Net, bits: u8, index: usize) -> Option<Ipv4Net> {
    range.subnets(range.prefix_len() + bits).ok()?.nth(index)
}

pub(crate) fn check_all(ranges: &[String], path: &str, problems: &mut Problems) {
    for (index, range) in ranges.iter().enumerate() {
        let rule = "expected a range such as 203.0.113.0/24, whose host bits are zero";
        problems.require(normal(range).is_some(), &format!("{path}/{index}"), rule);
    }
}
