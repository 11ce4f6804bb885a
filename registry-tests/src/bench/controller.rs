//! The section `controller`: many Releases converge and then rest, within limits on memory and requests and without writes.
//! It has the rights that its package gives it by default.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use pkg_registry_tests::{AuditEntry, Namespace, Result, Sandbox, eventually};
use serde_json::json;

use crate::wire::Wire;
use crate::workbench::Workbench;
use crate::{ensure, machine, table};

const MEMORY_LIMIT: u64 = 200_000_000;
const REQUESTS_A_SECOND_AT_REST: usize = 10;
const RELEASES_IN_A_NAMESPACE: usize = 10;
/// As `packages/app-ytt` has by default.
const MAPS_IN_A_RELEASE: usize = 10;
/// For the Events of the last Releases to be written.
const SETTLING: Duration = Duration::from_secs(5);
const INTERVAL: &str = "1m";
const REST: Duration = Duration::from_secs(75);
const KUBECONFIG: &str = "controller.kubeconfig";
const LOG: &str = "controller.log";

/// It is killed when dropped.
struct Controller(Child);

pub(crate) fn run(bench: &Workbench, releases: usize) -> Result<()> {
    let sandbox = Sandbox::start()?;
    let home = sandbox.namespace();
    let tenants: Vec<Namespace> = (0..releases.div_ceil(RELEASES_IN_A_NAMESPACE)).map(|_| tenant(&sandbox)).collect();
    let wire = Wire::new(&home)?;
    install(bench, &home)?;
    bench.run(&format!("pkg push ./app-ytt {}", sandbox.registry()))?;
    create_releases(&wire, &tenants, releases, &format!("oci://{}/app@1", sandbox.registry()))?;

    println!("\n### The controller, with {releases} Releases of {MAPS_IN_A_RELEASE} ConfigMaps\n\n| | |\n|---|--:|");
    let (audit, start) = (sandbox.audit(), Instant::now());
    let mut controller = Controller::start(bench, &home)?;
    let with_log = |error| format!("{error}\nthe controller's log ends:\n{}", bench.tail(LOG));
    wire.await_condition("/apis/packaging.pkg/v1/releases", "Ready", releases, || controller.check_running())
        .map_err(with_log)?;
    let (time, busy) = (start.elapsed(), controller.processor_time()?);
    let requests = audit.requests().len();
    verify(&tenants, releases)?;
    println!("| Until all are ready | {} |\n| Requests until then | {requests} |", table::time(time));
    println!("| CPU until then, without its renders | {} |", table::time(busy));
    sleep(SETTLING);
    Ok(rest(&sandbox, &mut controller).map_err(with_log)?)
}

/// A namespace with the service account `deployer`, which has the role `admin` there.
fn tenant(sandbox: &Sandbox) -> Namespace<'_> {
    let (namespace, api, metadata) = (sandbox.namespace(), sandbox.api(), json!({"name": "deployer"}));
    api.create(&namespace.path("v1", "serviceaccounts"), json!({"metadata": metadata}));
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "admin"});
    let subject = json!({"kind": "ServiceAccount", "name": "deployer", "namespace": namespace.name()});
    let binding = json!({"metadata": metadata, "roleRef": role, "subjects": [subject]});
    api.create(&namespace.path("rbac.authorization.k8s.io/v1", "rolebindings"), binding);

    let user = format!("system:serviceaccount:{}:deployer", namespace.name());
    let action = json!({"namespace": namespace.name(), "verb": "create", "resource": "secrets"});
    let question = json!({"spec": {"user": user, "resourceAttributes": action}});
    eventually("the role to take effect", || {
        let answer = api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", question.clone());
        (answer["status"]["allowed"] == true).then_some(())
    });
    namespace
}

/// Installs the controller's package with its defaults, and writes a kubeconfig for its service account.
fn install(bench: &Workbench, home: &Namespace) -> Result<()> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("../packages/pkg-controller");
    std::os::unix::fs::symlink(package, bench.path("controller"))?;
    bench.run_in(Some(home.kubeconfig()), 0, "pkg install controller ./controller")?;
    let token = bench.run_in(Some(home.kubeconfig()), 0, "kubectl create token controller")?.stdout;
    let mut config: serde_json::Value = serde_json::from_slice(&fs::read(home.kubeconfig())?)?;
    config["users"][0]["user"] = json!({"token": token.trim()});
    bench.write(KUBECONFIG, &config.to_string())
}

fn create_releases(wire: &Wire, tenants: &[Namespace], count: usize, package: &str) -> Result<()> {
    let (version, spec) =
        ("packaging.pkg/v1", json!({"package": package, "serviceAccountName": "deployer", "interval": INTERVAL}));
    let request = |(index, tenant): (usize, &Namespace)| {
        let name = format!("app-{index}");
        let release = json!({"apiVersion": version, "kind": "Release", "metadata": {"name": name}, "spec": spec});
        wire.apply(&tenant.path(version, &format!("releases/{name}")), &release, false)
    };
    let requests: Vec<String> = (0..count).zip(tenants.iter().cycle()).map(request).collect();
    wire.send_all(&requests, 16).map(drop)
}

fn verify(tenants: &[Namespace], releases: usize) -> Result<()> {
    let maps = tenants.iter().flat_map(|tenant| tenant.api().list(&tenant.path("v1", "configmaps")));
    let (found, wanted) = (maps.filter(|map| map["data"]["word"].is_string()).count(), releases * MAPS_IN_A_RELEASE);
    ensure(found == wanted, || format!("the Releases are ready, with {found} ConfigMaps and not {wanted}"))
}

/// Observes the controller for more than an interval, in which nothing changes.
fn rest(sandbox: &Sandbox, controller: &mut Controller) -> Result<()> {
    let (audit, before) = (sandbox.audit(), controller.processor_time()?);
    sleep(REST);
    controller.check_running()?;
    let busy = (controller.processor_time()? - before).div_duration_f64(REST);
    let (peak, resting) = (controller.memory("VmHWM")?, controller.memory("VmRSS")?);
    let (writes, reads): (Vec<_>, Vec<_>) = audit.requests().into_iter().partition(AuditEntry::is_write);
    let (renewals, writes): (Vec<_>, Vec<_>) =
        writes.into_iter().partition(|write| write.resource == "leases" && write.name.starts_with("pkg-controller"));

    let seconds = REST.as_secs();
    println!("| Peak memory | {:.0} MB |", peak as f64 / 1e6);
    println!("| Memory at rest | {:.0} MB |", resting as f64 / 1e6);
    println!("| CPU at rest | {:.1}% of a core |", busy * 100.0);
    println!("| Reads in {seconds} s at rest | {} |", reads.len());
    println!("| Renewals of the leader's Lease in that time | {} |", renewals.len());
    println!("| Other writes in that time | {} |", writes.len());
    ensure(peak <= MEMORY_LIMIT, || format!("the controller passed {} MB", MEMORY_LIMIT / 1_000_000))?;
    let most = REQUESTS_A_SECOND_AT_REST * seconds as usize;
    ensure(reads.len() + renewals.len() < most, || format!("the controller passed {most} requests at rest"))?;
    ensure(writes.is_empty(), || {
        let first: Vec<String> = writes.iter().take(10).map(|write| format!("{} {}", write.verb, write.uri)).collect();
        format!("the controller wrote at rest, beginning with:\n{}", first.join("\n"))
    })
}

impl Controller {
    fn start(bench: &Workbench, home: &Namespace) -> Result<Self> {
        bench.forget_caches()?;
        let mut command = bench.command(
            Some(home.kubeconfig()),
            &format!("pkg controller --listen 127.0.0.1:0 --kubeconfig {KUBECONFIG}"),
        )?;
        Ok(Self(command.stdout(Stdio::null()).stderr(File::create(bench.path(LOG))?).spawn()?))
    }

    fn check_running(&mut self) -> Result<()> {
        match self.0.try_wait()? {
            Some(status) => Err(format!("the controller ended with {status}").into()),
            None => Ok(()),
        }
    }

    fn memory(&self, name: &str) -> Result<u64> {
        machine::bytes(&format!("/proc/{}/status", self.0.id()), name)
    }

    /// In user and in kernel mode, which Linux counts in hundredths of a second.
    fn processor_time(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let (_, after_name) = stat.rsplit_once(") ").ok_or("the process has no name")?;
        let mut ticks = 0;
        for field in after_name.split(' ').skip(11).take(2) {
            ticks += field.parse::<u64>()?;
        }
        Ok(Duration::from_millis(ticks * 10))
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
