#!/usr/bin/env python3
"""Writes the table of built-in kinds from an API server's OpenAPI document.

    kubectl get --raw /openapi/v2 | ./generate-schema.py > src/schema/table.rs

The table keeps each kind's scope, and only those fields that lead to a list that merges.
"""

import json
import re
import sys
from typing import Any

Json = dict[str, Any]

POD_SPEC = "io.k8s.api.core.v1.PodSpec"
OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

# The server applies this default, but version 2 of its OpenAPI document does not state it.
KEY_DEFAULTS = {"protocol": "TCP"}


def referent(field: Json) -> str | None:
    reference = field.get("items", field).get("$ref")
    return reference.removeprefix("#/definitions/") if reference else None


def merge_keys(field: Json) -> list[str] | None:
    """The keys of a list that merges, which are none for a set of scalars."""
    if field.get("type") != "array":
        return None
    if keys := field.get("x-kubernetes-list-map-keys"):
        return list(keys)
    if "merge" in field.get("x-kubernetes-patch-strategy", ""):
        key = field.get("x-kubernetes-patch-merge-key")
        return [key] if key else []
    return None


def useful_fields(definition: Json, types: set[str]) -> Json:
    fields = sorted(definition.get("properties", {}).items())
    return {name: field for name, field in fields if merge_keys(field) is not None or referent(field) in types}


def is_useful(definition: Json, types: set[str]) -> bool:
    """Whether a type leads to a list that merges, other than through what every object or list of objects has."""
    common = {"metadata", "items"} if "x-kubernetes-group-version-kind" in definition else set()
    return bool(useful_fields(definition, types).keys() - common)


def useful_types(definitions: Json) -> list[str]:
    types: set[str] = set()
    while True:
        found = {name for name in definitions if name.startswith("io.k8s.") and is_useful(definitions[name], types)}
        if found == types:
            return sorted(types)
        types = found


def maturity(version: str) -> tuple[bool, bool, list[int]]:
    return "alpha" not in version, "beta" not in version, [int(number) for number in re.findall(r"\d+", version)]


def kinds(document: Json) -> dict[tuple[str, str], tuple[bool, str]]:
    """Whether each kind is cluster-scoped, and the type of its most mature version."""
    names = {
        (kind["group"], kind["kind"], kind["version"]): name
        for name, definition in document["definitions"].items()
        if name.startswith("io.k8s.")
        for kind in definition.get("x-kubernetes-group-version-kind", [])
    }
    scopes = {}
    for path, operations in document["paths"].items():
        kind = operations.get("post", {}).get("x-kubernetes-group-version-kind")
        if kind and "{name}" not in path:
            scopes[kind["group"], kind["kind"], kind["version"]] = "{namespace}" not in path
    served = sorted(scopes.keys() & names.keys(), key=lambda kind: maturity(kind[2]))
    return {kind[:2]: (scopes[kind], names[kind]) for kind in served}


def option(text: str | None) -> str:
    return "None" if text is None else f"Some({text})"


def key_text(name: str) -> str:
    default = KEY_DEFAULTS.get(name)
    return f'("{name}", {option(json.dumps(default) if default else None)})'


def field_text(name: str, field: Json, numbers: dict[str, str]) -> str:
    of = numbers.get(referent(field) or "")
    if field.get("type") != "array":
        return f'Field::map("{name}", {of})'
    keys = merge_keys(field)
    listed = None if keys is None else f"&[{', '.join(map(key_text, keys))}]"
    return f'Field::list("{name}", {option(of)}, {option(listed)})'


def main() -> None:
    document = json.load(sys.stdin)
    definitions = document["definitions"]
    types = useful_types(definitions)
    numbers = {name: str(number) for number, name in enumerate(types)}
    print(f"//! The built-in kinds of Kubernetes {document['info']['version']}. Written by `generate-schema.py`.\n")
    print("use super::builtin::{Field, Kind};\n")
    print(f"pub(super) const OBJECT_META: u16 = {numbers[OBJECT_META]};")
    print(f"pub(super) const POD_SPEC: u16 = {numbers[POD_SPEC]};\n")
    print("/// Sorted by group and kind.\n#[rustfmt::skip]\npub(super) static KINDS: &[Kind] = &[")
    for (group, kind), (cluster_scoped, name) in sorted(kinds(document).items()):
        print(f'    Kind::new("{group}", "{kind}", {json.dumps(cluster_scoped)}, {option(numbers.get(name))}),')
    print("];\n\n#[rustfmt::skip]\npub(super) static TYPES: &[&[Field]] = &[")
    for name in types:
        fields = useful_fields(definitions[name], set(types))
        listed = ", ".join(field_text(key, field, numbers) for key, field in fields.items())
        print(f"    /* {numbers[name]} {name.rpartition('.')[2]} */ &[{listed}],")
    print("];")


if __name__ == "__main__":
    main()
