//! Embeds `pkg-core`: renders a package, shows the diff, deploys it, and reports how it is doing.
//!
//! It changes the cluster and namespace of the current kubeconfig context:
//!
//! ```sh
//! cargo run -p pkg-core --example embed -- web ./packages/webapp replicas=3
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use pkg_core::{Change, Config, Event, Inputs, Intent, Pkg, Plan, RenderOptions, RunOptions, SetKind};

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, package, values @ ..] = arguments.as_slice() else {
        eprintln!("usage: embed RELEASE PACKAGE [PATH=VALUE]...");
        return ExitCode::FAILURE;
    };
    let outcome = match Config::from_environment() {
        Ok(config) => run(config, name, package, values, &mut io::stdout()).await,
        Err(error) => Err(error.into()),
    };
    if let Err(error) = outcome {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

pub(crate) async fn run(
    config: Config,
    name: &str,
    package: &str,
    values: &[String],
    out: &mut impl Write,
) -> Result<(), Box<dyn Error>> {
    // The library never prints: progress and warnings arrive here.
    let pkg = Pkg::new(config, |event| match event {
        Event::Warning(report) => eprintln!("{report}"),
        Event::Waiting { object, state, .. } => eprintln!("waiting for {object}: {state}"),
        _ => {}
    });
    let mut inputs = Inputs::default();
    inputs.set.extend(values.iter().map(|value| (SetKind::Auto, value.clone())));

    // Rendering needs no cluster.
    let mut options = RenderOptions::default();
    options.name = Some(name.to_owned());
    let documents = pkg.render(package, &inputs, &options).await?;
    writeln!(out, "rendered {} objects", documents.to_json().len())?;

    // A diff is checked by the server, and writes nothing.
    let install_if_absent = true;
    let intent = Intent::upgrade(name, Some(package), inputs, install_if_absent);
    for object in pkg.diff(&intent).await?.summary(false).objects {
        let paths: Vec<&str> = object.fields.iter().map(|field| field.path.as_str()).collect();
        writeln!(out, "{:?} {} {paths:?}", object.change, object.object)?;
    }

    // Deploying plans again, and the closure may decline that plan. This one declines to delete anything.
    let keeps_everything = |plan: &Plan| plan.summary(false).objects.iter().all(|it| it.change != Change::Delete);
    let outcome = pkg.deploy(&intent, &RunOptions::default(), keeps_everything).await?;
    writeln!(out, "at revision {}", outcome.revision.unwrap_or_default())?;

    for object in pkg.status(name).await?.objects {
        writeln!(out, "{} is {:?}", object.object, object.health)?;
    }
    Ok(())
}
