//! Fetches and parses each package of a stack once, however many releases have it.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use pkg_bundle::Reference;
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetched, Fetcher, fetch, locate};
use pkg_release::SharedPackage;
use pkg_report::{Located, Result};
use pkg_worker::compute;

use crate::charts::{ChartSource, locate_chart};

/// How many packages are fetched at once.
pub(crate) const FETCHES: usize = 8;

#[derive(Debug)]
pub(crate) enum PackageSource {
    Reference(String),
    Chart(Box<ChartSource>),
}

impl PackageSource {
    /// Its reference, and the fetcher that reaches it.
    pub(crate) fn locate(&self, fetcher: &Fetcher) -> Result<(Fetcher, Reference), Diagnostic> {
        match self {
            Self::Reference(text) => Ok((fetcher.clone(), locate(fetcher, text)?)),
            Self::Chart(source) => locate_chart(fetcher, &source.chart),
        }
    }

    async fn fetch(&self, fetcher: &Fetcher, to_render: bool) -> Result<Arc<SharedPackage>> {
        let (sources, (_, reference)) = (Arc::new(Sources::new()), self.locate(fetcher)?);
        let fetched = match self {
            Self::Reference(_) => fetch(fetcher, &sources, &reference).await.located(&sources)?,
            Self::Chart(source) => source.fetch(fetcher, &sources, to_render).await?,
        };
        let table = sources.clone();
        let prepare = move || {
            let mut fetched = Fetched { package: fetched.package.parsed(&table), ..fetched };
            if !to_render {
                fetched.pack()?;
            }
            Ok(fetched)
        };
        let fetched = compute(prepare).await.located(&sources)?;
        Ok(SharedPackage { sources, fetched, selector: reference.selector().cloned() }.into())
    }
}

/// One result for each of `wanted`. With `to_render`, the packages need not be fit to store.
pub(crate) async fn fetch_all(
    fetcher: &Fetcher,
    wanted: &[Option<&PackageSource>],
    to_render: bool,
) -> Vec<Result<Option<Arc<SharedPackage>>>> {
    let keys: Vec<_> = wanted.iter().map(|source| source.map(|source| format!("{source:?}"))).collect();
    let distinct: HashMap<&String, &PackageSource> =
        keys.iter().flatten().zip(wanted.iter().flatten().copied()).collect();
    let fetches = distinct
        .into_iter()
        .map(|(key, source)| async move { (key, Box::pin(source.fetch(fetcher, to_render)).await) });
    let fetched: HashMap<_, _> = stream::iter(fetches).buffer_unordered(FETCHES).collect().await;
    keys.iter().map(|key| key.as_ref().map(|key| fetched[key].clone()).transpose()).collect()
}
