//! Properties of the strategic merge, on a list that merges by name.

use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::memory::Memory;

/// Names with a value each. In a patch, no value deletes the item.
type Items = Vec<(u8, Option<u8>)>;

fn items(deletions: bool) -> impl Strategy<Value = Items> {
    let value = (0..4u8).prop_map(move |value| (value > 0 || !deletions).then_some(value));
    btree_map(0..8u8, value, 0..6).prop_map(|items| items.into_iter().collect::<Items>()).prop_shuffle()
}

fn pod(items: &Items) -> String {
    let item = |(name, value): &(u8, Option<u8>)| match value {
        Some(value) => format!("{{name: n{name}, size: {value}}}"),
        None => format!("{{name: n{name}, $patch: delete}}"),
    };
    let items: Vec<String> = items.iter().map(item).collect();
    format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{volumes: [{}]}}}}\n", items.join(", "))
}

fn patched(base: &Items, patch: &Items, times: usize) -> Items {
    let entries = vec!["{path: patch.yaml}"; times].join(", ");
    let archive =
        format!("resources: [pod.yaml]\npatches: [{entries}]\n-- pod.yaml\n{}-- patch.yaml\n{}", pod(base), pod(patch));
    let built = Memory::new(&archive).build().documents;
    let volumes = built[0]["spec"]["volumes"].items().iter();
    volumes
        .map(|item| (item["name"].text()[1..].parse().unwrap(), item["size"].as_i64().map(|size| size as u8)))
        .collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn patched_items_come_first_and_the_rest_keep_their_order(base in items(false), patch in items(true)) {
        let untouched = base.iter().filter(|item| patch.iter().all(|other| other.0 != item.0));
        let expected: Items = patch.iter().filter(|item| item.1.is_some()).chain(untouched).copied().collect();
        prop_assert_eq!(patched(&base, &patch, 1), expected);
    }

    #[test]
    fn a_patch_twice_is_the_patch_once(base in items(false), patch in items(true)) {
        prop_assert_eq!(patched(&base, &patch, 2), patched(&base, &patch, 1));
    }

    #[test]
    fn an_object_patched_with_itself_is_unchanged(base in items(false)) {
        prop_assert_eq!(patched(&base, &base, 1), base);
    }
}
