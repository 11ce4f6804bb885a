# Readiness rules for operators whose status the conventions would misjudge.
#
# The first rule that lists a `Kind.group` applies; a leading `*` matches anything. Its `spec` checks run before the
# observed generation is compared, and its `status` checks after. The first check with a verdict decides, and if none
# has one, the conventions do.
#
#   ready, settled, waiting, failed   the verdict if the expression is true
#   until                             waiting, unless the expression is true
#   awaits                            waiting, unless the condition of this type is true
#   says, quotes                      the message, or the condition that has it, in place of what the status says
#
# `self` is the object, and `conditions` has those of its present generation by type. An expression that reads a
# missing field is not true. `failed` stops a run, so it is for states that the operator does not leave by itself.

# Ansible Automation Platform
- kinds: [AnsibleJob.tower.ansible.com]
  status:
  - failed: self.status.ansibleJobResult.status in ['failed', 'error', 'canceled']
    says: its job did not succeed
  - until: self.status.ansibleJobResult.status == 'successful'
    says: its job has not finished

# Argo
- kinds: [Rollout.argoproj.io]
  status:
  - waiting: >-
      has(self.spec.workloadRef) &&
      self.metadata.annotations['rollout.argoproj.io/workload-generation'] != self.status.workloadObservedGeneration
    says: its controller has not seen the change to its workload
  - ready: self.status.phase == 'Healthy'
  - settled: self.status.phase == 'Paused' || size(self.status.pauseConditions) > 0
    says: it is paused until it is promoted
  - failed: self.status.phase == 'Degraded' || conditions.InvalidSpec.status == 'True'
  # Before version 1.0 there is no phase.
  - until: >-
      !has(self.status.phase) && self.status.updatedReplicas == self.status.replicas &&
      self.status.availableReplicas >= (has(self.spec.replicas) ? self.spec.replicas : 1)
  - ready: 'true'
- kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
  status:
  - failed: self.status.phase in ['Failed', 'Error']
  - settled: self.status.phase == 'Inconclusive'
    says: it is inconclusive
  - until: self.status.phase == 'Successful'
# An Application's own health is Argo CD's business, and it may be synced only by hand.
- kinds: [Application.argoproj.io]
  status:
  - ready: has(self.status)

# Carvel
- kinds: [App.kappctrl.k14s.io, PackageInstall.packaging.carvel.dev, PackageRepository.packaging.carvel.dev]
  status:
  - awaits: ReconcileSucceeded

# cert-manager
- kinds: [Certificate.cert-manager.io, CertificateRequest.cert-manager.io, Issuer.cert-manager.io, ClusterIssuer.cert-manager.io]
  status:
  - waiting: conditions.Issuing.reason == 'Failed' && conditions.Ready.status != 'True'
    quotes: Issuing
  - awaits: Ready

# ClickHouse
- kinds: [ClickHouseInstallation.clickhouse.altinity.com, ClickHouseKeeperInstallation.clickhouse-keeper.altinity.com]
  spec:
  - settled: self.spec.suspend in ['yes', 'true', '1'] || self.spec.stop in ['yes', 'true', '1']
  status:
  - until: self.status.status == 'Completed'

# CloudNativePG
- kinds: [Cluster.postgresql.cnpg.io]
  spec:
  - settled: self.metadata.annotations['cnpg.io/hibernation'] == 'on'
    says: it is hibernated
  - settled: self.metadata.annotations['cnpg.io/reconciliationLoop'] == 'disabled'
  status:
  - settled: self.status.phase in ['Waiting for user action', 'Cluster upgrade delayed']
    says: its update waits for a switchover or a delay
  - until: self.status.phase == 'Cluster in healthy state'

# Cluster API
- kinds: ['*.cluster.x-k8s.io']
  spec:
  - settled: "'cluster.x-k8s.io/paused' in self.metadata.annotations"
  status:
  - failed: self.status.phase == 'Failed'
  - waiting: self.kind == 'Machine' && self.status.phase != 'Running'
  - waiting: self.status.currentHealthy < self.status.expectedMachines
    says: some of its machines are not healthy

# Crossplane
- kinds: [Provider.pkg.crossplane.io, Configuration.pkg.crossplane.io, Function.pkg.crossplane.io]
  spec:
  - settled: self.metadata.annotations['crossplane.io/paused'] == 'true'
  - settled: self.spec.revisionActivationPolicy == 'Manual'
    says: its revisions are activated by hand
  status:
  - awaits: Installed
  - awaits: Healthy
# Only a managed resource has `forProvider`.
- kinds: ['*.crossplane.io', '*.upbound.io']
  spec:
  - settled: self.metadata.annotations['crossplane.io/paused'] == 'true'
  status:
  - settled: conditions.Synced.reason == 'ReconcilePaused'
  - waiting: has(self.spec.forProvider) && !has(conditions.Ready)

# Elastic Cloud on Kubernetes. A cluster of one node is yellow for good, as it has nowhere to put replicas.
- kinds: [Elasticsearch.elasticsearch.k8s.elastic.co]
  spec: &eck
  - settled: self.metadata.annotations['eck.k8s.elastic.co/managed'] == 'false'
  status:
  - failed: self.status.phase == 'Invalid'
  - waiting: self.status.health == 'red'
    says: its health is red
  - until: self.status.phase == 'Ready' && self.status.health in ['green', 'yellow']
- kinds: ['*.k8s.elastic.co']
  spec: *eck
  status:
  - ready: self.spec.count == 0
  - waiting: >-
      self.status.health == 'yellow' ||
      (has(self.status.availableNodes) ? self.status.availableNodes : 0) < self.status.expectedNodes
    says: some of its Pods are not available

# External Secrets
- kinds: [ExternalSecret.external-secrets.io, PushSecret.external-secrets.io]
  status:
  - awaits: Ready

# Flagger
- kinds: [Canary.flagger.app]
  status:
  - failed: self.status.phase == 'Failed'
  - settled: self.status.phase in ['Waiting', 'WaitingPromotion']
    says: it waits for approval
  - until: self.status.phase in ['Initialized', 'Succeeded']

# Flink
- kinds: [FlinkDeployment.flink.apache.org]
  spec:
  - settled: self.spec.job.state == 'suspended'
    says: it is suspended
  status:
  - ready: self.status.jobStatus.state == 'FINISHED'
  - waiting: self.status.jobManagerDeploymentStatus != 'READY'
    says: its job manager is not ready
  - waiting: has(self.spec.job) && self.status.jobStatus.state != 'RUNNING'
    says: its job is not running

# Flux. Nothing reconciles an OCI HelmRepository, an Alert or a Provider.
- kinds: [Alert.notification.toolkit.fluxcd.io, Provider.notification.toolkit.fluxcd.io]
  spec:
  - ready: "!(self.apiVersion.endsWith('/v1beta1') || self.apiVersion.endsWith('/v1beta2'))"
- kinds: ['*.toolkit.fluxcd.io']
  spec:
  - ready: self.kind == 'HelmRepository' && self.spec.type == 'oci'
  status:
  - awaits: Ready

# Gateway API. The conventions read the conditions of listeners, parents and ancestors.
- kinds: [Gateway.gateway.networking.k8s.io]
  status:
  - waiting: conditions.Accepted.status == 'True' && !has(conditions.Programmed) && !has(conditions.Ready)
    says: it is not programmed yet

# Gloo Edge writes a state by name or by number, for each namespace that has a controller.
- kinds: ['*.gloo.solo.io', '*.gateway.solo.io']
  status:
  - waiting: >-
      self.status.statuses.exists(n, !has(self.status.statuses[n].state) ||
      !(self.status.statuses[n].state in ['Accepted', 1]))
    says: it is not accepted
  - waiting: "!(self.status.state in ['Accepted', 1])"
    says: it is not accepted

# Google Kubernetes Engine. A certificate is issued only once DNS points at the Ingress, which can take an hour.
- kinds: [ManagedCertificate.networking.gke.io]
  status:
  - settled: self.status.certificateStatus == 'Provisioning'
    says: it is issued once its domains resolve
  - waiting: self.status.certificateStatus.contains('Failed')
    says: it could not be issued

# Grafana Operator
- kinds: [Grafana.grafana.integreatly.org]
  status:
  - waiting: self.status.stage != 'complete' || self.status.stageStatus != 'success'
    says: the operator has not completed its stages

# Karpenter, Keycloak, Knative Serving and MariaDB add `Ready` only after other fields of the status.
- kinds: [NodeClaim.karpenter.sh, Keycloak.k8s.keycloak.org, Service.serving.knative.dev, MariaDB.k8s.mariadb.com]
  status:
  - waiting: '!has(conditions.Ready)'

# KEDA
- kinds: [ScaledObject.keda.sh, ScaledJob.keda.sh]
  spec:
  - settled: >-
      'autoscaling.keda.sh/paused-replicas' in self.metadata.annotations ||
      self.metadata.annotations['autoscaling.keda.sh/paused'] == 'true'
  status:
  - waiting: conditions.Fallback.status == 'True'
    says: a scaler fails, so it uses its fallback
  - waiting: '!has(conditions.Ready)'

# KubeVirt
- kinds: [VirtualMachine.kubevirt.io]
  spec:
  - settled: self.spec.running == false || self.spec.runStrategy == 'Halted'
    says: it is stopped
  status:
  - settled: self.spec.runStrategy in ['Manual', 'Once'] && self.status.printableStatus == 'Stopped'
    says: it is stopped
  - waiting: '!has(conditions.Ready)'
- kinds: [DataVolume.cdi.kubevirt.io]
  status:
  - settled: self.status.phase in ['WaitForFirstConsumer', 'PendingPopulation', 'UploadReady']
    says: it waits for a consumer or an upload
  - waiting: self.status.phase != 'Succeeded'

# MinIO
- kinds: [Tenant.minio.min.io]
  status:
  - waiting: self.status.currentState != 'Initialized'
    says: it is not initialized

# NMState
- kinds: [NodeNetworkConfigurationPolicy.nmstate.io]
  status:
  - settled: conditions.Available.reason == 'NoMatchingNode'
    says: it matches no node

# OpenFaaS. A function that is scaled to zero is `Ready`, but not `Healthy`.
- kinds: [Function.openfaas.com]
  status:
  - ready: conditions.Ready.status == 'True' && (!has(self.status.replicas) || self.status.replicas == 0)

# OpenKruise
- kinds: [CloneSet.apps.kruise.io, StatefulSet.apps.kruise.io]
  spec: &kruise
  - settled: self.spec.updateStrategy.paused || self.spec.updateStrategy.rollingUpdate.paused
  - settled: self.spec.updateStrategy.type == 'OnDelete'
    says: its Pods update when you delete them
  status:
  - waiting: self.status.updatedReadyReplicas < self.status.updatedReplicas
    says: some of its new Pods are not ready
- kinds: [DaemonSet.apps.kruise.io]
  spec: *kruise
  status:
  - waiting: self.status.numberReady < self.status.desiredNumberScheduled
    says: some of its Pods are not ready
- kinds: [Rollout.rollouts.kruise.io]
  status:
  - settled: self.status.phase == 'Progressing' && self.status.canaryStatus.currentStepState == 'StepPaused'
    says: it is paused until it is promoted

# OpenShift
- kinds: [DeploymentConfig.apps.openshift.io]
  status:
  - failed: conditions.Progressing.reason == 'ProgressDeadlineExceeded'
    quotes: Progressing
  - ready: self.status.replicas == 0 && (!has(self.spec.replicas) || self.spec.replicas == 0)
  - until: conditions.Progressing.reason == 'NewReplicationControllerAvailable'
    says: it is rolling out
- kinds: [IngressController.operator.openshift.io]
  status:
  - waiting: "!has(conditions.Available) || conditions.Progressing.status == 'True'"

# OpenTelemetry Operator. It counts Pods as `ready/all`.
- kinds: [OpenTelemetryCollector.opentelemetry.io]
  status:
  - waiting: >-
      self.status.scale.replicas > 0 &&
      !self.status.scale.statusReplicas.startsWith(string(self.status.scale.replicas) + '/')
    says: some of its Pods are not ready

# Operator Lifecycle Manager
- kinds: [Subscription.operators.coreos.com]
  status:
  - settled: conditions.InstallPlanPending.reason == 'RequiresApproval'
    says: its install plan waits for approval
  - waiting: self.status.state == 'UpgradePending'

# Open Cluster Management
- kinds: ['*.policy.open-cluster-management.io']
  status:
  - settled: self.spec.remediationAction.matches('^[iI]nform') && self.status.compliant == 'NonCompliant'
    says: it reports violations, and does not enforce
  - waiting: self.status.compliant != 'Compliant'
    says: it is not compliant

# Prometheus Operator. `Available` has a third status, `Degraded`.
- kinds: ['*.monitoring.coreos.com']
  status:
  - waiting: conditions.Reconciled.status == 'False'
    quotes: Reconciled

# RabbitMQ
- kinds: [RabbitmqCluster.rabbitmq.com]
  spec:
  - settled: self.metadata.labels['rabbitmq.com/pauseReconciliation'] == 'true'
  status:
  - waiting: conditions.ReconcileSuccess.status != 'True'
    quotes: ReconcileSuccess
  - ready: self.spec.replicas == 0
  - awaits: ClusterAvailable
  - awaits: AllReplicasReady

# Rook
- kinds: [CephCluster.ceph.rook.io]
  status:
  - waiting: self.status.ceph.health == 'HEALTH_ERR'
    says: Ceph reports HEALTH_ERR
  - until: has(self.status.phase) || has(self.status.state)

# Spark Operator. A streaming application runs for good.
- kinds: [SparkApplication.sparkoperator.k8s.io]
  status:
  - failed: self.status.applicationState.state == 'FAILED'
  - until: self.status.applicationState.state in ['RUNNING', 'COMPLETED']
    says: it is not running

# Strimzi. A KafkaNodePool has no `Ready`, and a KafkaRebalance waits for approval.
- kinds: [Kafka.kafka.strimzi.io, KafkaConnect.kafka.strimzi.io, KafkaBridge.kafka.strimzi.io, KafkaMirrorMaker2.kafka.strimzi.io]
  spec: &strimzi
  - settled: self.metadata.annotations['strimzi.io/pause-reconciliation'] == 'true'
  status:
  - awaits: Ready
- kinds: [KafkaTopic.kafka.strimzi.io, KafkaUser.kafka.strimzi.io]
  spec: *strimzi
  status:
  - settled: self.metadata.annotations['strimzi.io/managed'] == 'false'
    says: it is not managed
  - awaits: Ready
- kinds: ['*.kafka.strimzi.io']
  spec: *strimzi
  status:
  - waiting: >-
      self.status.connectorStatus.connector.state == 'FAILED' ||
      self.status.connectorStatus.tasks.exists(task, task.state == 'FAILED')
    says: the connector or one of its tasks has failed

# Volume snapshots
- kinds: [VolumeSnapshot.snapshot.storage.k8s.io]
  status:
  - until: self.status.readyToUse
    says: it is not ready to use

# Zalando's Postgres Operator
- kinds: [postgresql.acid.zalan.do]
  status:
  - failed: self.status.PostgresClusterStatus == 'Invalid'
    says: its manifest is invalid
  - until: self.status.PostgresClusterStatus == 'Running'
    says: it is not running
