//! Gathers what a render takes from a request: its Secrets are read, and its encrypted files are decrypted.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, ErrorKind, FileSet, Node, Sensitivity, Source, Sources, yaml};
use pkg_fetch::{Fetched, Fetcher, attached_files};
use pkg_helmfile::Machine;
use pkg_render::{ChartInputs, FETCHED_SOURCES, Kcl, Layer, Overlay, PostRender, Target};
use pkg_sops::{Decrypted, Keys, is_encrypted};
use pkg_spec::{FromHelmfile, Request};
use pkg_worker::{Evaluator, Host, compute};

/// A chart's `lookup` finds nothing with these inputs.
#[boxed]
pub async fn render_inputs(
    fetcher: &Fetcher,
    sources: &Sources,
    fetched: &Fetched,
    request: &Request,
    target: Target,
) -> Result<pkg_render::Inputs, Diagnostic> {
    let helmfile = request.helmfile.as_deref();
    helmfile.iter().flat_map(|it| &it.secrets).for_each(|secret| _ = sources.secrets().discover(secret));
    let base = helmfile.and_then(|it| it.patches.base_values(fetched.package.files()));
    let base =
        base.map(|file| Layer::File { name: file.name, text: file.text.to_string(), sensitivity: Sensitivity::Public });
    let opener = Opener { fetcher, request, namespace: &target.namespace };
    Ok(pkg_render::Inputs {
        profile: request.profile.clone(),
        values: base.into_iter().chain(values(&opener, sources).await?).collect(),
        post_render: helmfile.map(post_render).transpose()?,
        overlays: overlays(&opener).await?,
        target,
        merge_crds: request.merge_crds,
        chart: ChartInputs {
            host: Some(Host::offline()),
            version: request.helm_version,
            skip_crds: request.skip_crds,
            skip_schema_validation: request.skip_schema_validation,
            ..ChartInputs::default()
        },
        kcl: Some(kcl_for(fetcher, fetched)),
        ..Default::default()
    })
}

async fn values(opener: &Opener<'_>, sources: &Sources) -> Result<Vec<Layer>, Diagnostic> {
    let Opener { fetcher, request, namespace } = opener;
    let mut layers = Vec::new();
    for name in &request.values_secrets {
        let files = attached_files(fetcher, namespace, name, "values").await?;
        for (key, bytes) in files.iter() {
            let name = files.display(key);
            let text = Source::decode(&name, bytes)?.to_owned();
            layers.push(Layer::File { text, name, sensitivity: files.sensitivity() });
        }
    }
    layers.extend(request.own_layers());
    for layer in &mut layers {
        let Layer::File { name, text, sensitivity } = layer else { continue };
        let Some(decrypted) = opener.decrypt(name, text).await? else { continue };
        if *sensitivity == Sensitivity::Secret || is_all_secret(&decrypted) {
            *sensitivity = Sensitivity::Secret;
        } else {
            *sensitivity = Sensitivity::NoExcerpt;
            decrypted.secrets.iter().for_each(|secret| _ = sources.secrets().discover(secret));
        }
        *text = decrypted.text;
    }
    Ok(layers)
}

/// An overlay that was encrypted is as secret as one from a Secret.
async fn overlays(opener: &Opener<'_>) -> Result<Vec<Overlay>, Diagnostic> {
    let Opener { fetcher, request, namespace } = opener;
    let mut overlays = Vec::new();
    for name in &request.overlay_secrets {
        overlays
            .push(Overlay { name: name.clone(), files: attached_files(fetcher, namespace, name, "overlay").await? });
    }
    for file in &request.overlay_files {
        let mut files = FileSet::new("");
        files.insert(file.name.as_str(), file.text.as_bytes());
        overlays.push(Overlay { name: file.name.clone(), files });
    }
    for Overlay { files, .. } in &mut overlays {
        let (mut opened, mut was_encrypted) = (FileSet::secret(files.label()), false);
        for (key, content) in files.iter() {
            let decrypted = opener.decrypt(&files.display(key), &String::from_utf8_lossy(content)).await?;
            was_encrypted |= decrypted.is_some();
            opened.insert(key, decrypted.map_or_else(|| content.clone(), |it| it.text.into_bytes().into()));
        }
        if was_encrypted {
            *files = opened;
        }
    }
    Ok(overlays)
}

/// Opens the files of one request.
struct Opener<'a> {
    fetcher: &'a Fetcher,
    request: &'a Request,
    namespace: &'a str,
}

impl Opener<'_> {
    /// `None` if the text is not encrypted. The request's Secrets are read only if no key of the user's own fits, so
    /// that one document serves both the controller and a user who may not read them.
    async fn decrypt(&self, name: &str, text: &str) -> Result<Option<Decrypted>, Diagnostic> {
        if !is_encrypted(text) {
            return pkg_sops::refuse_bare_ciphertext(name, text).map(|()| None);
        }
        let decrypt = |keys: Keys| {
            let (name, text) = (name.to_owned(), text.to_owned());
            compute(move || pkg_sops::decrypt(&name, &text, &keys).map(Some))
        };
        match decrypt(self.fetcher.keys()).await {
            Err(error) if error.kind() != ErrorKind::MissingKey => Err(error),
            Err(_) if !self.request.sops_key_secrets.is_empty() => decrypt(self.keys_in_secrets().await?).await,
            Err(error) if self.fetcher.is_confined() => {
                Err(error.hint("put that key in a Secret, and name it: `sopsKeysFrom: [{secret: NAME}]`"))
            }
            outcome => outcome,
        }
    }

    async fn keys_in_secrets(&self) -> Result<Keys, Diagnostic> {
        let mut texts = Vec::new();
        for name in &self.request.sops_key_secrets {
            let files = attached_files(self.fetcher, self.namespace, name, "SOPS keys").await?;
            texts.extend(files.iter().map(|(_, content)| String::from_utf8_lossy(content).into_owned()));
        }
        Ok(Keys::from_text(texts))
    }
}

/// SOPS can be told to encrypt only the values of some keys.
fn is_all_secret(decrypted: &Decrypted) -> bool {
    fn scalars(node: &Node) -> usize {
        match node.type_name() {
            "list" | "map" => node.items().iter().chain(node.fields().map(|(_, child)| child)).map(scalars).sum(),
            _ => usize::from(!node.is_null() && node.as_str() != Some("")),
        }
    }
    let documents = yaml::parse(&Sources::new().add("", &decrypted.text)).map(|parsed| parsed.documents);
    documents.unwrap_or_default().iter().map(scalars).sum::<usize>() <= decrypted.secrets.len()
}

fn post_render(helmfile: &FromHelmfile) -> Result<Arc<PostRender>, Diagnostic> {
    let FromHelmfile { patches, post_renderer, program, .. } = helmfile.clone();
    if let (Some(name), None) = (post_renderer, &program) {
        let error =
            Diagnostic::error(format!("the release's helmfile passes its objects through the program `{name}`"));
        return Err(error.hint("apply the helmfile, or pass `--detach helmfile` to drop its patches and that program"));
    }
    Ok(Arc::new(move |sources, objects, warnings| {
        let objects = patches.apply(sources, objects, warnings)?;
        match &program {
            Some(program) => program.run(&objects, &Machine::default(), sources),
            None => Ok(objects),
        }
    }))
}

/// The evaluator for whatever KCL a package holds.
fn kcl_for(fetcher: &Fetcher, fetched: &Fetched) -> Arc<dyn Kcl> {
    Arc::new(Evaluator {
        is_allowed: fetcher.settings.allow_kcl,
        is_confined: fetcher.is_confined(),
        is_own: fetched.is_local && !fetched.is_stored,
        is_stored: fetched.is_stored,
        foreign: fetched.package.files().display(FETCHED_SOURCES).into(),
        known: fetcher.client.settings().cache.join("kcl"),
        timeout: fetcher.settings.kcl_timeout.unwrap_or(Duration::from_secs(60)),
        spent: Mutex::default(),
    })
}
