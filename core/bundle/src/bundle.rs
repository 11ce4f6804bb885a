//! A package as one archive with its metadata, on the way out ([`Bundle`]) and on the way in ([`Package`]).
//!
//! A bundle's layer is also the `.tgz` that `pkg build` writes. So that the file stands alone, its gzip header
//! repeats the config, in the "extra" field that other readers skip.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use flate2::GzBuilder;
use flate2::bufread::GzDecoder;
use pkg_document::{Diagnostic, FileSet, Sources, yaml};
use pkg_versions::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::archive::{pack_with, unpack};
use crate::location::{check_name, check_tag};
use crate::manifest::{self, Descriptor, Manifest};
use crate::{Digest, Result};

/// The newest bundle format that this crate reads, and the one that it writes.
const FORMAT_VERSION: u64 = 1;

const EXTRA_FIELD_ID: [u8; 2] = *b"pk";
const MAX_CONFIG_BYTES: usize = 32 << 10;

/// What is known of a package without rendering it. What an artifact does not say is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
    pub version: String,
    pub description: String,
    /// What renders it, such as `ytt` or `helm`.
    pub kind: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    format_version: u64,
    #[serde(flatten)]
    metadata: Metadata,
}

/// The form in which a package came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Artifact {
    Bundle,
    Chart,
    Imgpkg,
    /// Any other image or artifact in a registry.
    Image,
    /// Any other tar+gzip file.
    Archive,
}

/// A package that was fetched and unpacked.
#[derive(Clone, Debug)]
pub struct Package {
    pub artifact: Artifact,
    pub metadata: Metadata,
    /// The manifest's digest for a bundle and for anything from a registry, otherwise the archive's.
    pub digest: Digest,
    /// A chart's files are relative to its `Chart.yaml`.
    pub files: FileSet,
}

/// A package that is ready to be pushed or saved.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub(crate) package: Package,
    pub(crate) manifest: Bytes,
    pub(crate) config: Bytes,
    pub(crate) layer: Bytes,
}

impl Bundle {
    pub fn build(files: &FileSet, metadata: Metadata) -> Result<Self> {
        metadata.check()?;
        let config = manifest::to_json(&Config { format_version: FORMAT_VERSION, metadata: metadata.clone() });
        if config.len() > MAX_CONFIG_BYTES {
            return Err(Diagnostic::error(format!(
                "the description is past the limit of {} KiB",
                MAX_CONFIG_BYTES >> 10
            )));
        }
        let extra = [&EXTRA_FIELD_ID[..], &(config.len() as u16).to_le_bytes(), &config].concat();
        let layer = pack_with(files, "", GzBuilder::new().extra(extra))?;
        Ok(Self::assemble(Artifact::Bundle, metadata, files, config, layer))
    }

    /// A chart in the form that `helm package` and `helm push` give it.
    pub fn build_chart(files: &FileSet) -> Result<Self> {
        let chart = chart_config(files)?;
        let metadata = Metadata::of_chart(&chart);
        metadata.check().map_err(|error| error.context(files.display("Chart.yaml")))?;
        let layer = pack_with(files, &format!("{}/", metadata.name), GzBuilder::new())?;
        Ok(Self::assemble(Artifact::Chart, metadata, files, manifest::to_json(&chart), layer))
    }

    fn assemble(artifact: Artifact, metadata: Metadata, files: &FileSet, config: Vec<u8>, layer: Vec<u8>) -> Self {
        let manifest = manifest_for(artifact, &metadata, &config, &layer);
        let package = Package { artifact, metadata, digest: Digest::of(&manifest), files: files.clone() };
        Self { package, manifest: manifest.into(), config: config.into(), layer: layer.into() }
    }

    /// The same layer under the media types of an ordinary image, which every registry takes. A chart has no such form,
    /// because Helm could not pull it.
    pub(crate) fn as_image(&self) -> Result<Option<Self>> {
        if self.package.artifact != Artifact::Bundle {
            return Ok(None);
        }
        let unpacked = Digest::of_reader(GzDecoder::new(&*self.layer))
            .map_err(|error| Diagnostic::error(format!("cannot read the archive: {error}")))?;
        let config = manifest::to_json(&json!({
            "architecture": "amd64",
            "os": "linux",
            "config": {"Labels": {manifest::BUNDLE_LABEL: String::from_utf8_lossy(&self.config)}},
            "rootfs": {"type": "layers", "diff_ids": [unpacked]},
        }));
        let manifest = manifest_for(Artifact::Image, &self.package.metadata, &config, &self.layer);
        let package = Package { digest: Digest::of(&manifest), ..self.package.clone() };
        Ok(Some(Self { package, manifest: manifest.into(), config: config.into(), layer: self.layer.clone() }))
    }

    /// What a pull of this bundle gives.
    pub fn package(&self) -> &Package {
        &self.package
    }

    pub fn digest(&self) -> Digest {
        self.package.digest
    }

    /// The `.tgz` file, which [`Package::from_archive`] reads.
    pub fn archive(&self) -> &[u8] {
        &self.layer
    }

    /// `NAME-VERSION.tgz`
    pub fn file_name(&self) -> String {
        self.package.metadata.file_name()
    }
}

fn manifest_for(artifact: Artifact, metadata: &Metadata, config: &[u8], layer: &[u8]) -> Vec<u8> {
    let (artifact_type, config_type, layer_type) = match artifact {
        Artifact::Chart => (None, manifest::CHART_CONFIG, manifest::CHART_LAYER),
        Artifact::Image => (None, manifest::IMAGE_CONFIG, manifest::IMAGE_LAYER),
        _ => (Some(manifest::BUNDLE.into()), manifest::BUNDLE_CONFIG, manifest::BUNDLE_LAYER),
    };
    let facts = [("title", &metadata.name), ("version", &metadata.version), ("description", &metadata.description)];
    let facts = facts.into_iter().filter(|(_, text)| !text.is_empty());
    let title = BTreeMap::from([(manifest::TITLE.into(), metadata.file_name())]);
    manifest::to_json(&Manifest {
        schema_version: 2,
        media_type: Some(manifest::OCI_MANIFEST.into()),
        artifact_type,
        config: Some(Descriptor::of(config_type, config)),
        layers: vec![Descriptor { annotations: title, ..Descriptor::of(layer_type, layer) }],
        manifests: Vec::new(),
        annotations: facts.map(|(key, text)| (format!("org.opencontainers.image.{key}"), text.clone())).collect(),
    })
}

impl Package {
    /// Reads a `.tgz`: a bundle, a packaged chart, or any files. Messages call its files `label/path`.
    pub fn from_archive(archive: &[u8], label: &str) -> Result<Self> {
        if let Some(config) = embedded_config(archive) {
            let metadata = Metadata::of_bundle(&config).map_err(|error| error.context(label))?;
            let digest = Digest::of(&manifest_for(Artifact::Bundle, &metadata, &config, archive));
            return Ok(Self { artifact: Artifact::Bundle, metadata, digest, files: unpack(archive, label)? });
        }
        let files = without_wrapper(unpack(archive, label)?);
        let (artifact, metadata) = match files.contains("Chart.yaml") && !files.contains("package.yaml") {
            true => (Artifact::Chart, Metadata::of_chart(&chart_config(&files)?)),
            false => (Artifact::Archive, Metadata::default()),
        };
        Ok(Self { artifact, metadata, digest: Digest::of(archive), files })
    }
}

fn embedded_config(archive: &[u8]) -> Option<Vec<u8>> {
    let decoder = GzDecoder::new(archive);
    let after_id = decoder.header()?.extra()?.strip_prefix(&EXTRA_FIELD_ID)?;
    after_id.get(size_of::<u16>()..).map(<[u8]>::to_vec)
}

/// Takes a package out of the one directory that holds all of it, as charts are packed.
fn without_wrapper(mut files: FileSet) -> FileSet {
    // The tar of macOS adds an entry `._NAME` beside the directory.
    files.retain(|path| !path.starts_with("._") || path.contains('/'));
    let Some((top, _)) = files.paths().next().and_then(|path| path.split_once('/')) else { return files };
    let inner = files.subdirectory(top).with_label(files.label());
    let marked = ["package.yaml", "Chart.yaml", "kustomization.yaml"].iter().any(|name| inner.contains(name));
    if marked && inner.len() == files.len() { inner } else { files }
}

/// `Chart.yaml` as JSON. Helm reads a number as text where it expects text, but only from YAML.
fn chart_config(files: &FileSet) -> Result<Value> {
    fn quote(value: &mut Value, booleans: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| quote(item, true)),
            Value::Object(fields) => {
                fields
                    .iter_mut()
                    .for_each(|(key, field)| quote(field, !matches!(key.as_str(), "deprecated" | "enabled")));
            }
            Value::Number(_) => *value = value.to_string().into(),
            Value::Bool(_) if booleans => *value = value.to_string().into(),
            _ => {}
        }
    }
    let sources = Sources::new();
    let parsed = yaml::parse(&files.source(&sources, "Chart.yaml")?).map_err(|error| {
        let line = sources.locate(error.origin()).map(|at| format!(":{}", at.line)).unwrap_or_default();
        Diagnostic::error(format!("{}{line}: {}", files.display("Chart.yaml"), error.message()))
    })?;
    let mut chart = parsed.documents.first().and_then(|node| node.to_serde().ok()).unwrap_or_default();
    quote(&mut chart, true);
    Ok(chart)
}

impl Metadata {
    pub(crate) fn of_bundle(config: &[u8]) -> Result<Self> {
        let invalid = |error| Diagnostic::error(format!("the bundle's config is invalid: {error}"));
        let config: Value = serde_json::from_slice(config).map_err(invalid)?;
        if let Some(format) = config["formatVersion"].as_u64().filter(|format| *format > FORMAT_VERSION) {
            let message = format!("the bundle has format version {format}, and this pkg reads up to {FORMAT_VERSION}");
            return Err(Diagnostic::error(message).hint("upgrade pkg"));
        }
        let metadata = serde_json::from_value::<Config>(config).map_err(invalid)?.metadata;
        metadata.check().map(|()| metadata)
    }

    fn of_chart(chart: &Value) -> Self {
        let text = |key: &str| chart[key].as_str().unwrap_or_default().to_owned();
        Self { name: text("name"), version: text("version"), description: text("description"), kind: "helm".into() }
    }

    fn check(&self) -> Result<()> {
        check_name(&self.name)?;
        if self.name.contains('/') {
            let error = Diagnostic::error(format!("the package's name `{}` holds a `/`", self.name));
            return Err(error.hint("put the prefix in the registry's name"));
        }
        Version::parse_strict(self.version.strip_prefix('v').unwrap_or(&self.version)).map_err(|error| {
            Diagnostic::error(error.to_string()).hint("a package's version looks like 1.2.0 or 2.0.0-rc.1")
        })?;
        check_tag(&self.tag())
    }

    pub(crate) fn tag(&self) -> String {
        self.version.replace('+', "_")
    }

    fn file_name(&self) -> String {
        format!("{}-{}.tgz", self.name, self.version)
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bundle => "bundle",
            Self::Chart => "Helm chart",
            Self::Imgpkg => "imgpkg bundle",
            Self::Image => "image",
            Self::Archive => "archive",
        })
    }
}
