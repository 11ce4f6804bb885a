//! The fields of a kustomization, of a `configurations` file and of each built-in plugin.

use crate::shape::Shape::{Flag, Integer, List, Pairs, Record, Text, Values};
use crate::shape::{Fields, Shape};

const TEXTS: Shape = List(&Text);

const GVK: Fields = &[("group", Text), ("version", Text), ("kind", Text)];
const NAME: Fields = &[("name", Text), ("namespace", Text)];
const HEADER: Fields = &[
    ("apiVersion", Text),
    ("kind", Text),
    ("metadata", Record(&[NAME, &[("labels", Pairs), ("annotations", Pairs)]])),
];

const SELECTOR: Shape = Record(&[GVK, NAME, &[("labelSelector", Text), ("annotationSelector", Text)]]);
const SPECS: Shape = List(&Record(&[GVK, &[("path", Text), ("create", Flag)]]));
const FIELD_SPECS: Fields = &[("fieldSpecs", SPECS)];

const PATCH: Fields = &[
    ("path", Text),
    ("patch", Text),
    ("target", SELECTOR),
    ("options", Record(&[&[("allowNameChange", Flag), ("allowKindChange", Flag)]])),
];
const IMAGE: Shape =
    Record(&[&[("name", Text), ("newName", Text), ("newTag", Text), ("tagSuffix", Text), ("digest", Text)]]);
const REPLICA: Shape = Record(&[&[("name", Text), ("count", Integer)]]);
const LABELS: Shape =
    Record(&[&[("pairs", Pairs), ("includeSelectors", Flag), ("includeTemplates", Flag), ("fields", SPECS)]]);
const VAR: Shape = Record(&[&[
    ("name", Text),
    ("objref", Record(&[GVK, NAME, &[("apiVersion", Text)]])),
    ("fieldref", Record(&[&[("fieldPath", Text)]])),
]]);
const SORT_OPTIONS: Shape =
    Record(&[&[("order", Text), ("legacySortOptions", Record(&[&[("orderFirst", TEXTS), ("orderLast", TEXTS)]]))]]);

const FIELD_OPTIONS: Shape =
    Record(&[&[("delimiter", Text), ("index", Integer), ("encoding", Text), ("create", Flag)]]);
const REPLACEMENT_TARGET: Shape =
    Record(&[&[("select", SELECTOR), ("reject", List(&SELECTOR)), ("fieldPaths", TEXTS), ("options", FIELD_OPTIONS)]]);
const REPLACEMENT_FIELDS: Fields = &[
    ("source", Record(&[GVK, NAME, &[("fieldPath", Text), ("options", FIELD_OPTIONS)]])),
    ("sourceValue", Text),
    ("targets", List(&REPLACEMENT_TARGET)),
];
pub(crate) const REPLACEMENT: Shape = Record(&[REPLACEMENT_FIELDS]);
const REPLACEMENTS: Shape = List(&Record(&[REPLACEMENT_FIELDS, &[("path", Text)]]));

const GENERATOR_OPTIONS: Shape =
    Record(&[&[("labels", Pairs), ("annotations", Pairs), ("disableNameSuffixHash", Flag), ("immutable", Flag)]]);
const GENERATOR: Fields = &[
    ("behavior", Text),
    ("literals", TEXTS),
    ("files", TEXTS),
    ("envs", TEXTS),
    ("env", Text),
    ("options", GENERATOR_OPTIONS),
];
const SECRET_TYPE: Fields = &[("type", Text)];

const HELM_GLOBALS: Fields = &[("chartHome", Text), ("configHome", Text)];
const HELM_CHART: Fields = &[
    ("version", Text),
    ("repo", Text),
    ("releaseName", Text),
    ("nameTemplate", Text),
    ("valuesFile", Text),
    ("valuesInline", Values),
    ("valuesMerge", Text),
    ("additionalValuesFiles", TEXTS),
    ("apiVersions", TEXTS),
    ("kubeVersion", Text),
    ("includeCRDs", Flag),
    ("skipHooks", Flag),
    ("skipTests", Flag),
    ("debug", Flag),
    ("devel", Flag),
];
const OLD_HELM_CHART: Fields = &[
    ("chartName", Text),
    ("chartVersion", Text),
    ("chartRepoUrl", Text),
    ("chartRepoName", Text),
    ("chartHome", Text),
    ("helmBin", Text),
    ("helmHome", Text),
    ("values", Text),
    ("valuesLocal", Values),
    ("valuesMerge", Text),
    ("releaseName", Text),
    ("releaseNamespace", Text),
    ("extraArgs", TEXTS),
];

pub(crate) const KUSTOMIZATION: Shape = Record(&[
    HEADER,
    &[
        ("resources", TEXTS),
        ("bases", TEXTS),
        ("components", TEXTS),
        ("configurations", TEXTS),
        ("crds", TEXTS),
        ("openapi", Pairs),
        ("configMapGenerator", List(&Record(&[NAME, GENERATOR]))),
        ("secretGenerator", List(&Record(&[NAME, GENERATOR, SECRET_TYPE]))),
        ("generatorOptions", GENERATOR_OPTIONS),
        ("helmGlobals", Record(&[HELM_GLOBALS])),
        ("helmCharts", List(&Record(&[NAME, HELM_CHART]))),
        ("helmChartInflationGenerator", List(&Record(&[OLD_HELM_CHART]))),
        ("patches", List(&Record(&[PATCH]))),
        ("patchesStrategicMerge", TEXTS),
        ("patchesJson6902", List(&Record(&[PATCH]))),
        ("namespace", Text),
        ("namePrefix", Text),
        ("nameSuffix", Text),
        ("labels", List(&LABELS)),
        ("commonLabels", Pairs),
        ("commonAnnotations", Pairs),
        ("replicas", List(&REPLICA)),
        ("images", List(&IMAGE)),
        ("imageTags", List(&IMAGE)),
        ("replacements", REPLACEMENTS),
        ("vars", List(&VAR)),
        ("generators", TEXTS),
        ("transformers", TEXTS),
        ("validators", TEXTS),
        ("sortOptions", SORT_OPTIONS),
        ("buildMetadata", TEXTS),
    ],
]);

pub(crate) const CONFIGURATION: Shape = Record(&[&[
    ("namePrefix", SPECS),
    ("nameSuffix", SPECS),
    ("namespace", SPECS),
    ("commonLabels", SPECS),
    ("labels", SPECS),
    ("templateLabels", SPECS),
    ("commonAnnotations", SPECS),
    ("varReference", SPECS),
    ("images", SPECS),
    ("replicas", SPECS),
    ("nameReference", List(&Record(&[GVK, FIELD_SPECS]))),
]]);

const VALUE_TARGET_FIELDS: Fields =
    &[("targets", List(&Record(&[&[("selector", SELECTOR), ("fieldPath", Text), ("filePathPosition", Integer)]])))];
pub(crate) const VALUE_TARGETS: Shape = Record(&[VALUE_TARGET_FIELDS]);

pub(crate) const GENERATORS: Fields = &[
    ("ConfigMapGenerator", Record(&[HEADER, NAME, GENERATOR])),
    ("SecretGenerator", Record(&[HEADER, NAME, GENERATOR, SECRET_TYPE])),
    ("HelmChartInflationGenerator", Record(&[HEADER, NAME, HELM_GLOBALS, HELM_CHART])),
];

pub(crate) const TRANSFORMERS: Fields = &[
    ("AnnotationsTransformer", Record(&[HEADER, FIELD_SPECS, &[("annotations", Pairs)]])),
    ("HashTransformer", Record(&[HEADER])),
    ("ImageTagTransformer", Record(&[HEADER, FIELD_SPECS, &[("imageTag", IMAGE)]])),
    ("LabelTransformer", Record(&[HEADER, FIELD_SPECS, &[("labels", Pairs)]])),
    ("NamespaceTransformer", Record(&[HEADER, FIELD_SPECS, &[("unsetOnly", Flag), ("setRoleBindingSubjects", Text)]])),
    ("PatchJson6902Transformer", Record(&[HEADER, &[("target", SELECTOR), ("path", Text), ("jsonOp", Text)]])),
    ("PatchStrategicMergeTransformer", Record(&[HEADER, &[("paths", TEXTS), ("patches", Text)]])),
    ("PatchTransformer", Record(&[HEADER, PATCH])),
    ("PrefixSuffixTransformer", Record(&[HEADER, FIELD_SPECS, &[("prefix", Text), ("suffix", Text)]])),
    ("PrefixTransformer", Record(&[HEADER, FIELD_SPECS, &[("prefix", Text)]])),
    ("SuffixTransformer", Record(&[HEADER, FIELD_SPECS, &[("suffix", Text)]])),
    ("ReplacementTransformer", Record(&[HEADER, &[("replacements", REPLACEMENTS)]])),
    ("ReplicaCountTransformer", Record(&[HEADER, FIELD_SPECS, &[("replica", REPLICA)]])),
    ("ValueAddTransformer", Record(&[HEADER, VALUE_TARGET_FIELDS, &[("value", Text), ("targetFilePath", Text)]])),
];
