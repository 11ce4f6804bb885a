//! Sizes as users write them.

/// The bytes of a whole number with the unit `Mi` or `Gi`, as in Kubernetes.
pub fn parse_size(text: &str) -> Option<u64> {
    let in_unit = |(unit, shift): (&str, u32)| Some(u64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) << shift);
    [("Mi", 20), ("Gi", 30)].into_iter().find_map(in_unit)
}
