//! The form of a node in a binary format. Unlike JSON it loses nothing, so a tree can go to another process and back.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Entry, Map, Node, Origin, Str, Value};

/// The format may write each variant's name, so the names are short.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum ValueForm {
    #[serde(rename = "n")]
    Null,
    #[serde(rename = "b")]
    Bool(bool),
    #[serde(rename = "i")]
    Int(i64),
    #[serde(rename = "I")]
    BigInt(Str),
    #[serde(rename = "f")]
    Float(f64),
    #[serde(rename = "s")]
    Str(Str),
    #[serde(rename = "l")]
    Seq(Arc<Vec<Node>>),
    #[serde(rename = "m", serialize_with = "serialize_map", deserialize_with = "deserialize_map")]
    Map(Arc<Map>),
}

#[derive(Serialize)]
struct Written<'a>(Origin, #[serde(with = "ValueForm")] &'a Value);

#[derive(Deserialize)]
struct Read(Origin, #[serde(with = "ValueForm")] Value);

pub(crate) fn serialize<S: Serializer>(node: &Node, serializer: S) -> Result<S::Ok, S::Error> {
    Written(node.origin, &node.value).serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
    Read::deserialize(deserializer).map(|Read(origin, value)| Node { value, origin })
}

fn serialize_map<S: Serializer>(map: &Arc<Map>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map.entries().iter().map(|entry| (&entry.key, entry.key_origin, &entry.node)))
}

fn deserialize_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Map>, D::Error> {
    let entries = Vec::<(Str, Origin, Node)>::deserialize(deserializer)?;
    Ok(Arc::new(entries.into_iter().map(|(key, key_origin, node)| Entry { key, key_origin, node }).collect()))
}
