#!/usr/bin/env python3
"""Writes the tables of built-in kinds from API servers' OpenAPI documents.

    kubectl get --raw /openapi/v2 > 1.34.json
    ./generate-schema.py merging 1.34.json > src/schema/table.rs
    ./generate-schema.py fields 1.*.json > src/fields.txt

`merging` keeps each kind's scope, and only those fields that lead to a list that merges. `fields` keeps the type of
every field, and the versions that have it; start those servers with `--runtime-config api/all=true`.
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

Json = dict[str, Any]

POD_SPEC = "io.k8s.api.core.v1.PodSpec"
OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

# The server applies this default, but version 2 of its OpenAPI document does not state it.
KEY_DEFAULTS = {"protocol": "TCP"}

# Types that the server decodes in ways of their own, which the document does not tell.
OWN_DECODING = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "RawExtension": "any",
    "FieldsV1": "any",
    "JSONSchemaPropsOrArray": "~{package}.JSONSchemaProps",
    "JSONSchemaPropsOrBool": "~{package}.JSONSchemaProps",
}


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


def print_merging(document: Json) -> None:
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


def short_name(name: str) -> str:
    return ".".join(name.split(".")[-3:])


def type_text(field: Json, definitions: Json, used: set[str]) -> str:
    """A field's type. The structures that it names are added to `used`."""
    if "$ref" in field and (name := referent(field)):
        package, _, base = short_name(name).rpartition(".")
        if base in OWN_DECODING:
            return OWN_DECODING[base].format(package=package)
        if definitions[name].get("type") != "object":
            return type_text(definitions[name], definitions, used)
        used.add(name)
        return short_name(name)
    if "items" in field:
        return "[" + type_text(field["items"], definitions, used)
    if "additionalProperties" in field:
        return "{" + type_text(field["additionalProperties"], definitions, used)
    if field.get("format") in ("byte", "int32"):
        return str(field["format"])
    return str(field["type"]) if field.get("type") in ("string", "integer", "number", "boolean") else "any"


def entries(document: Json) -> dict[tuple[str, str], str]:
    """The type of each kind by `apiVersion`, and of each field by the structure that holds it."""
    definitions = document["definitions"]
    found: dict[tuple[str, str], str] = {}
    used: set[str] = set()
    for name, definition in definitions.items():
        match definition.get("x-kubernetes-group-version-kind"):
            case [kind] if name.startswith("io.k8s.") and not kind["kind"].endswith("List"):
                api_version = f"{kind['group']}/{kind['version']}".lstrip("/")
                found[f"api {api_version}", kind["kind"]] = short_name(name)
                used.add(name)
    done: set[str] = set()
    while pending := used - done:
        done |= pending
        for name in pending:
            for key, field in definitions[name].get("properties", {}).items():
                mark = "!" if key in definitions[name].get("required", []) else ""
                found[f"type {short_name(name)}", key] = type_text(field, definitions, used) + mark
    return found


def minor_version(document: Json) -> int:
    return int(document["info"]["version"].split(".")[1])


def span_text(seen: list[int], minors: list[int]) -> str:
    """The versions that may have an entry: all but those on the far side of one that is known to lack it."""
    first = max((minor + 1 for minor in minors if minor < seen[0]), default="")
    last = min((minor - 1 for minor in minors if minor > seen[-1]), default="")
    return f"@{first}-{last}" if first or last else ""


def print_fields(documents: list[Json]) -> None:
    documents.sort(key=minor_version)
    minors = [minor_version(document) for document in documents]
    newest: dict[tuple[str, str], str] = {}
    seen: dict[tuple[str, str], list[int]] = defaultdict(list)
    for minor, document in zip(minors, documents):
        for entry, text in entries(document).items():
            newest[entry] = text
            seen[entry].append(minor)
    lines: dict[str, list[str]] = defaultdict(list)
    for (owner, key), text in sorted(newest.items()):
        lines[owner].append(f"{key}:{text}{span_text(seen[owner, key], minors)}")
    print("# The fields of Kubernetes' built-in kinds. Written by `generate-schema.py`.")
    print("versions", *minors)
    for owner, words in lines.items():
        print(owner, *words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=["merging", "fields"])
    parser.add_argument("documents", nargs="+", type=Path, metavar="DOCUMENT")
    arguments = parser.parse_args()
    documents = [json.loads(path.read_bytes()) for path in arguments.documents]
    if arguments.table == "merging":
        print_merging(max(documents, key=minor_version))
    else:
        print_fields(documents)


if __name__ == "__main__":
    main()
