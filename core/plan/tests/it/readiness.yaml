# Each object is in its second generation. `conditions` is short for the list in its status.

# Conditions
- {is: waiting, conditions: {Ready: "True", Synced: "False"}}
- {is: waiting, conditions: {Available: "True", Degraded: "True"}}
- {is: waiting, conditions: {NotReady: "True"}}
- {is: ready, conditions: {NotReady: "False"}}
- {is: waiting, conditions: {DatabaseReady: "False"}}
- {is: ready, conditions: {Ready: "True", BackupReady: "False", LastBackupFailed: "True"}}
- {is: ready, conditions: {UpgradeAvailable: "False", Unheard: "False"}}
- {is: ready, conditions: {Ready: true}}
- {is: waiting, status: {conditions: [{type: Synced, status: "True", observedGeneration: 1}]}}

# Phases, flags and counts
- {is: waiting, status: {phase: Provisioning}}
- {is: waiting, status: {state: CREATE_FAILED}}
- {is: ready, status: {phase: Pending, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}}
- {is: ready, status: {phase: Completed}, conditions: {Ready: "False"}}
- {is: waiting, status: {ready: false}}
- {is: waiting, spec: {replicas: 2}, status: {readyReplicas: 1}}

# Nested conditions
- {is: waiting, status: {parents: [{conditions: [{type: ResolvedRefs, status: "False"}]}]}}
- {is: waiting, status: {ancestors: [{conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}]}}
- is: ready
  status:
    parents:
    - conditions: [{type: Accepted, status: "False", observedGeneration: 1}]
    - conditions: [{type: Accepted, status: "True", observedGeneration: 2}]

# What is meant to rest
- {is: ready, spec: {replicas: 0}, status: {replicas: 0}, conditions: {Available: "False"}}
- {is: settled, spec: {paused: true}, status: {observedGeneration: 1}}
- {is: settled, conditions: {Ready: "False", Paused: "True"}}
- {is: settled, kind: Kustomization.kustomize.toolkit.fluxcd.io, spec: {suspend: true}, status: {observedGeneration: -1}}
- {is: ready, kind: HelmRepository.source.toolkit.fluxcd.io, spec: {type: oci}, status: {observedGeneration: -1}}
- {is: ready, kind: Alert.notification.toolkit.fluxcd.io}
- {is: settled, kind: VirtualMachine.kubevirt.io, spec: {runStrategy: Halted}, conditions: {Ready: "False"}}
- {is: settled, kind: Canary.flagger.app, status: {phase: WaitingPromotion}}

# Operators
- {is: failed, kind: Canary.flagger.app, status: {phase: Failed}}
- {is: waiting, kind: Canary.flagger.app, status: {phase: Succeeded, observedGeneration: 1}}
- {is: waiting, kind: Kafka.kafka.strimzi.io}
- {is: ready, kind: Kafka.kafka.strimzi.io, conditions: {Ready: "True", Warning: "True"}}
- {is: silent, kind: KafkaNodePool.kafka.strimzi.io}
- {is: ready, kind: Elasticsearch.elasticsearch.k8s.elastic.co, status: {phase: Ready, health: yellow}}
- {is: waiting, kind: Elasticsearch.elasticsearch.k8s.elastic.co, status: {phase: MigratingData, health: green}}
- {is: waiting, kind: Bucket.s3.aws.upbound.io, spec: {forProvider: {}}, conditions: {Synced: "True"}}
- {is: ready, kind: ProviderConfig.aws.upbound.io, status: {users: 1}}
- {is: waiting, kind: ScaledObject.keda.sh, conditions: {Ready: "True", Fallback: "True"}}
- {is: ready, kind: ScaledObject.keda.sh, conditions: {Ready: "True", Active: "False"}}
