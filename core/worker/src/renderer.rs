//! Runs the engines on a package: on a thread, or in a process of their own.

use std::sync::Arc;
use std::time::SystemTime;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Extent, FileSet, Sources};
use pkg_render::{FileSystem, Inputs, Package, Rendered};

use crate::host::offline_inputs;
use crate::protocol::{Done, Job, Product};
use crate::services::Services;
use crate::{Isolation, compute};

#[derive(Clone, Default)]
pub enum Renderer {
    #[default]
    Thread,
    /// For a process that serves many users, and must outlive a package that runs away.
    Process(Isolation),
}

fn fault() -> Diagnostic {
    Diagnostic::error(
        "this render cannot run in a process of its own, which is a fault in pkg itself; please report it",
    )
}

impl Renderer {
    /// Nothing else may add to `sources` meanwhile.
    #[boxed]
    pub async fn render(
        &self,
        sources: &Arc<Sources>,
        package: Package,
        inputs: Inputs,
    ) -> Result<Rendered, Diagnostic> {
        let Self::Process(isolation) = self else {
            let sources = sources.clone();
            return compute(move || pkg_render::render(&sources, &package, &inputs)).await;
        };
        let package = package.contents().filter(|_| inputs.post_render.is_none()).ok_or_else(fault)?;
        let services = Services { host: inputs.chart.host.clone(), kcl: inputs.kcl.clone(), ..Services::default() };
        let now = services.host.as_ref().map_or_else(SystemTime::now, |host| host.now());
        let job =
            Job::Render { sources: sources.additions(Extent::default()).into(), package, inputs: inputs.into(), now };
        let Done { outcome, additions } = isolation.run(job, services).await?;
        sources.extend(additions)?;
        if let Product::Rendered(rendered) = outcome? { Ok(*rendered) } else { Err(fault()) }
    }

    /// Builds a kustomization to find every file that it reads. Messages call its directory `label`.
    #[boxed]
    pub async fn carry_bases(
        &self,
        sources: &Arc<Sources>,
        label: String,
        around: Box<dyn FileSystem>,
    ) -> Result<FileSet, Diagnostic> {
        let Self::Process(isolation) = self else {
            let sources = sources.clone();
            return compute(move || pkg_render::carry_bases(&sources, &label, &*around, &offline_inputs())).await;
        };
        let job = Job::CarryBases { label, allows_outside_files: around.allows_outside_files() };
        let Done { outcome, additions } =
            isolation.run(job, Services { files: Some(around), ..Services::default() }).await?;
        match outcome {
            Ok(Product::Files(files)) => Ok(files),
            Ok(Product::Rendered(_)) => Err(fault()),
            // Other sources are fetched at the same time and add to `sources`, so the child had a table of its own.
            Err(error) => {
                let own = Sources::new();
                own.extend(additions)?;
                Err(sources.adopt(error, &own))
            }
        }
    }
}
