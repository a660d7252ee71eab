//! Ranges of addresses.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use ekstep_resource::json::{items, text};
use ekstep_resource::props::Problems;
use serde_json::Value;

/// An IPv4 range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cidr {
    pub start: u32,
    pub prefix: u32,
}

impl Cidr {
    /// AWS would clear any host bits and read back another text, so those are refused.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let prefix = prefix.parse().ok().filter(|prefix| *prefix <= 32)?;
        let cidr = Cidr { start: address.parse::<Ipv4Addr>().ok()?.into(), prefix };
        (u64::from(cidr.start) % cidr.size() == 0 && cidr.to_string() == text).then_some(cidr)
    }

    fn size(self) -> u64 {
        1 << (32 - self.prefix)
    }

    pub fn contains(self, other: Cidr) -> bool {
        self.prefix <= other.prefix && u64::from(other.start ^ self.start) < self.size()
    }

    pub fn overlaps(self, other: Cidr) -> bool {
        self.contains(other) || other.contains(self)
    }

    /// One of the blocks that are `bits` longer.
    pub fn block(self, bits: u32, index: u32) -> Cidr {
        let block = Cidr { prefix: (self.prefix + bits).min(32), ..self };
        Cidr { start: self.start.wrapping_add((block.size() as u32).wrapping_mul(index)), ..block }
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", Ipv4Addr::from(self.start), self.prefix)
    }
}

fn parse_v6(text: &str) -> Option<(u128, u32)> {
    let (address, prefix) = text.split_once('/')?;
    Some((address.parse::<Ipv6Addr>().ok()?.into(), prefix.parse().ok().filter(|it| *it <= 128)?))
}

/// A range of either family, as AWS spells it.
pub(crate) fn normal(text: &str) -> Option<String> {
    let aligned = parse_v6(text).filter(|(start, prefix)| start.trailing_zeros() >= 128 - prefix);
    let v6 = aligned.map(|(start, prefix)| format!("{}/{prefix}", Ipv6Addr::from(start)));
    v6.or(Cidr::parse(text).map(|cidr| cidr.to_string()))
}

/// The /64 blocks of a VPC's IPv6 range.
pub(crate) fn v6_blocks(range: &str) -> impl Iterator<Item = String> {
    let start = parse_v6(range).map_or(0, |(start, _)| start);
    (0..256).map(move |index| format!("{}/64", Ipv6Addr::from(start | index << 64)))
}

pub(crate) fn check_all(list: &Value, path: &str, problems: &mut Problems) {
    for (index, cidr) in items(list).enumerate() {
        let rule = "expected a range such as 203.0.113.0/24, whose host bits are zero";
        problems.require(normal(text(cidr)).is_some(), &format!("{path}/{index}"), rule);
    }
}
