// The JSON that the server sends. Only the type checker reads this file.

interface Problem {
  severity: "error" | "warning";
  kind?: string;
  message: string;
  location?: { file: string; line: number };
  notes?: string[];
  hints?: string[];
}

type Result<T> = { Ok: T; Err?: undefined } | { Ok?: undefined; Err: Problem[] };

interface About {
  server: string;
  namespace: string | null;
  allowChanges: boolean;
}

interface Key {
  namespace: string;
  name: string;
}

interface ObjectName extends Key {
  group: string;
  kind: string;
}

interface PackageVersion {
  name: string;
  version: string;
  digest: string;
}

interface StackPlace {
  name: string;
  home: string;
  dependsOn: Key[];
}

interface Row extends Key {
  package: PackageVersion | null;
  revision: number | null;
  updated: string | null;
  managed: boolean;
  sync: string;
  health: string;
  trouble: string | null;
  stack: StackPlace | null;
  /** The source that the viewer must ask for before the release is compared. */
  unasked: string | null;
  /** When each part that is stale was read. */
  stale: { health: number | null; diff: number | null; past: number | null };
}

interface Revision {
  revision: number;
  status: string;
  operation: string;
  updated: string;
  package: PackageVersion;
  restores?: number;
  error?: string;
}

interface Finding {
  subject: string;
  container: string | null;
  reason: string;
  message: string;
  field: string | null;
  place: string | null;
  events: string[];
  log: string[];
}

interface ObjectStatus extends ObjectName {
  health: string;
  message: string;
  pods: { name: string; phase: string; ready: boolean; restarts: number }[];
  findings: Finding[];
}

interface Status {
  source: string;
  lockedBy?: string;
  objects: ObjectStatus[];
  overlays: { name: string; source: string; changes: (ObjectName & { action: string; paths: string[] })[] }[];
}

interface FieldChange {
  path: string;
  before?: unknown;
  after?: unknown;
  drift?: string[];
}

interface ObjectChange extends ObjectName {
  change: string;
  fields: FieldChange[];
  content?: unknown;
  restartsPods: boolean;
  unverified?: string;
  notes: string[];
}

interface HookRun extends ObjectName {
  hook: string;
  content: unknown;
  new: boolean;
  fields: FieldChange[];
}

interface Summary extends Key {
  context?: string;
  from: PackageVersion | null;
  to: PackageVersion | null;
  values: string[];
  objects: ObjectChange[];
  unchanged: number;
  hooks: HookRun[];
}

interface Pending {
  summary: Summary | null;
  hasChanges: boolean;
  problems: Problem[];
  warnings: Problem[];
}

interface Managed {
  kind: string;
  source: string;
  suspended: boolean;
  state: string;
  message: string;
  diff?: string | null;
}

interface Release {
  latest: Revision | null;
  damage: Problem | null;
  unasked: string | null;
  managed: Managed | null;
  status: Result<Status> | null;
  pending: Pending | null;
  past: Result<{ history: Revision[]; notes: string | null }> | null;
  run: {
    id: string;
    title: string;
    progress: string;
    done: boolean;
    ended: number;
    stopped: boolean;
    errors: Problem[];
  } | null;
  edits: number;
}

interface Answer {
  version: number;
  /** Null until the releases have been listed. */
  errors: Problem[] | null;
  /** The server's time, and the last at which it knows that the answer held; 0 if there is none. */
  now: number;
  confirmed: number;
  /** Why the cluster does not answer, if that is known. */
  silence: Problem[];
}

interface ListAnswer extends Answer {
  whole: boolean;
  rows: Row[];
}

interface ReleaseAnswer extends Answer {
  row: Row | null;
  /** Absent if it has not changed. */
  release?: Release | null;
}

/** What the page knows. */
interface Feed {
  about: About | null;
  /** The session that `about` and the versions belong to. */
  session: string | null;
  /** Why the last question got no answer. */
  failure: "lost" | "refused" | null;
  /** When the page began to ask for what it now shows. */
  resumed: number;
  list: ListAnswer | null;
  opened: ReleaseAnswer | null;
}

interface Fields {
  result: Result<Explanation> | null;
  /** When they were read, if they are stale. */
  stale: number | null;
}

interface Proposal {
  id: string | null;
  pending: Pending | null;
  managed: Managed | null;
}

type Action = { action: "sync" } | { action: "rollback"; revision: number };

interface Explained {
  path: string;
  value: unknown;
  chain: { role: string; file: string; line?: number; text?: string; replaced: boolean }[];
  recorded?: unknown;
  live?: { state: "same" | "differs" | "fieldAbsent" | "objectAbsent"; value?: unknown };
}

interface Explanation {
  entries: Explained[];
}
