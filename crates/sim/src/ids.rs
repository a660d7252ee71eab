//! Identifiers that look random but follow from a seed.

/// FNV-1a. Unlike the standard hasher it is the same in every build, so it may be stored.
pub(crate) fn hash(parts: &[&[u8]]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.iter().chain(&[0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// The SplitMix64 step. It is a bijection, so distinct seeds never share an identifier.
fn scramble(seed: u64) -> u64 {
    let z = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

pub(crate) fn hex32(seed: u64) -> String {
    let high = scramble(seed);
    format!("{high:016x}{:016x}", scramble(high))
}

pub(crate) fn uuid(seed: u64) -> String {
    let hex = hex32(seed);
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// An EC2 identifier such as `i-0123456789abcdef0`.
pub(crate) fn ec2(prefix: &str, seed: u64) -> String {
    format!("{prefix}-0{:016x}", scramble(hash(&[prefix.as_bytes()]) ^ seed))
}

/// Whether `id` is `prefix`, a hyphen and something more. Readable ids such as `subnet-a` pass.
pub(crate) fn is_ec2(prefix: &str, id: &str) -> bool {
    let rest = id.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    rest.is_some_and(|rest| !rest.is_empty())
}
