// Generated from openapi/openapi.json by `npm run openapi`. Do not edit.
import type { JsonValue } from "./json.js";

/** An error, as RFC 9457 describes it. */
export type Problem = {
  readonly type: string;
  readonly title: string;
  readonly status: number;
  readonly code:
    | "invalid_request"
    | "invalid_json"
    | "unknown_field"
    | "unsupported"
    | "invalid_bundle"
    | "bundle_required"
    | "invalid_state"
    | "invalid_address"
    | "webhook_host_not_allowed"
    | "invalid_policy"
    | "evaluation_failed"
    | "check_host_not_allowed"
    | "check_unreachable"
    | "protocol_version"
    | "unauthenticated"
    | "forbidden"
    | "self_approval"
    | "route_not_found"
    | "workspace_not_found"
    | "bundle_not_found"
    | "variable_not_found"
    | "variable_set_not_found"
    | "deployment_not_found"
    | "run_not_found"
    | "changeset_not_found"
    | "plan_not_found"
    | "provider_log_not_found"
    | "tests_not_found"
    | "state_not_found"
    | "doubt_not_found"
    | "token_not_found"
    | "team_not_found"
    | "person_not_found"
    | "webhook_not_found"
    | "delivery_not_found"
    | "trust_not_found"
    | "pool_not_found"
    | "rule_not_found"
    | "check_not_found"
    | "gate_not_found"
    | "request_timeout"
    | "stale_plan"
    | "wrong_run_status"
    | "wrong_changeset_status"
    | "speculative_plan"
    | "gate_failed"
    | "not_overridable"
    | "idempotency_conflict"
    | "workspace_not_empty"
    | "workspace_has_readers"
    | "workspace_busy"
    | "workspace_locked"
    | "state_conflict"
    | "already_replaced"
    | "nothing_to_adopt"
    | "nothing_applied"
    | "inputs_not_kept"
    | "ambiguous_id"
    | "token_from_settings"
    | "pool_in_use"
    | "pool_excludes_workspace"
    | "lease_lost"
    | "request_too_large"
    | "bundle_too_large"
    | "unsupported_media_type"
    | "invalid_task_result"
    | "too_many_requests"
    | "internal_error"
    | "unavailable"
    | "busy";
  /** The cause and the remedy. */
  readonly detail: string;
  /** Words for a person in a browser, where `detail` names a route, a field or a setting. */
  readonly reason?: string;
  /** The field or parameter that does not fit its schema, such as `workspaces.0`. */
  readonly field?: string;
  readonly requestId: string;
};

/** The workspace. */
export type Workspace = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly description: string;
  readonly terraformWorkspace: string;
  /** Whose meaning holds where OpenTofu and Terraform conflict. */
  readonly dialect: "opentofu" | "terraform";
  readonly shareOutputsWith: readonly string[];
  /** The clouds for which each plan and apply gets an identity token. It is replaced as a whole; `{}` is none. */
  readonly identity: {
    readonly aws?: {
      /** A role, as in arn:aws:iam::123456789012:role/NAME. */
      readonly roleArn: string;
      /** A role, as in arn:aws:iam::123456789012:role/NAME. */
      readonly applyRoleArn?: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly audience?: string;
    };
    readonly google?: {
      /** projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME. */
      readonly provider: string;
      /** A service account's address. */
      readonly serviceAccount?: string;
      /** A service account's address. */
      readonly applyServiceAccount?: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly audience?: string;
    };
    readonly azure?: {
      /** Up to 256 ASCII characters without spaces. */
      readonly tenantId: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly clientId: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly applyClientId?: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly audience?: string;
    };
    readonly other?: {
      /** Up to 256 ASCII characters without spaces. */
      readonly audience: string;
    };
  };
  /** Where a stock CLI with a `cloud` block runs its plans and applies. */
  readonly executionMode: "remote" | "local";
  /** The root module's path in its repository, relative and without `.` or `..`. A plan of another directory is held, and a CLI with a `cloud` block uploads the whole repository. */
  readonly workingDirectory: string;
  /** The time between drift checks; 0 for none. */
  readonly driftCheckSeconds: number;
  /** Queues a plan when outputs that the workspace reads have changed. */
  readonly runTriggers: boolean;
  /** The state that the workspace took over. Its readers get this workspace's outputs. To set or clear it needs `admin` for "*". */
  readonly replaces: {
    readonly backend:
      | "azurerm"
      | "cloud"
      | "consul"
      | "cos"
      | "gcs"
      | "http"
      | "kubernetes"
      | "local"
      | "oci"
      | "oss"
      | "pg"
      | "remote"
      | "s3";
    /** The backend's settings. Only those that name the state are kept, and no credentials. */
    readonly config: { readonly [key: string]: JsonValue };
    /** The CLI workspace; by default `terraformWorkspace`. */
    readonly workspace?: string;
  } | null;
  /** The name of the pool whose agents run its phases; null for the service's own workers. */
  readonly pool: string | null;
  /** The name of the pool for applies and for tests that may create objects; null for `pool`. */
  readonly applyPool: string | null;
  readonly stateVersion: number | null;
  /** A UUID in lower case. */
  readonly lastAppliedRun: string | null;
  /** Source address to the version that is kept. */
  readonly providers: { readonly [key: string]: string };
  /** The lock. */
  readonly lock: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly reason: string;
    readonly lockedBy: string;
    readonly lockedAt: string;
  } | null;
  /** From the plans that could be applied, and null before the first. A stack has the worst of its deployments, which is the first in this list. */
  readonly status:
    | "failed"
    | "interrupted"
    | "canceled"
    | "applying"
    | "apply_queued"
    | "planning"
    | "queued"
    | "needs_approval"
    | "drifted"
    | "planned"
    | "applied"
    | "no_changes";
  /** The run that `status` comes from. */
  readonly statusRun: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly status:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** The plan waits, and a gate keeps it from being applied automatically. */
    readonly held: boolean;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    readonly operation: "validate" | "plan" | "test";
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly speculative: boolean;
    readonly deployment: string | null;
    readonly message: string;
    readonly createdBy: string;
    readonly createdAt: string;
    readonly updatedAt: string;
  } | null;
  /** The newest run that is no drift check. */
  readonly latestRun: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly status:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** The plan waits, and a gate keeps it from being applied automatically. */
    readonly held: boolean;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    readonly operation: "validate" | "plan" | "test";
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly speculative: boolean;
    readonly deployment: string | null;
    readonly message: string;
    readonly createdBy: string;
    readonly createdAt: string;
    readonly updatedAt: string;
  } | null;
  /** The newest plan with changes that can be approved. */
  readonly awaitingApproval: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly status:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** The plan waits, and a gate keeps it from being applied automatically. */
    readonly held: boolean;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    readonly operation: "validate" | "plan" | "test";
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly speculative: boolean;
    readonly deployment: string | null;
    readonly message: string;
    readonly createdBy: string;
    readonly createdAt: string;
    readonly updatedAt: string;
  } | null;
  /** The instances that `/resources` lists. */
  readonly resources: number;
  /** Unresolved operations in doubt. */
  readonly openDoubts: number;
  /** Those of `openDoubts` that have been adopted by id, and wait for an apply to import the object. */
  readonly adoptedDoubts: number;
  /** The last drift check since the last apply. */
  readonly drift: {
    readonly status: "drifted" | "failed" | "clean";
    readonly checkedAt: string;
    /** A UUID in lower case. */
    readonly run: string;
    readonly deployment: string | null;
    /** What an apply would do to undo the drift. */
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
  } | null;
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** The workspace. */
export type WorkspaceDetails = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly description: string;
  readonly terraformWorkspace: string;
  /** Whose meaning holds where OpenTofu and Terraform conflict. */
  readonly dialect: "opentofu" | "terraform";
  readonly shareOutputsWith: readonly string[];
  /** The clouds for which each plan and apply gets an identity token. It is replaced as a whole; `{}` is none. */
  readonly identity: {
    readonly aws?: {
      /** A role, as in arn:aws:iam::123456789012:role/NAME. */
      readonly roleArn: string;
      /** A role, as in arn:aws:iam::123456789012:role/NAME. */
      readonly applyRoleArn?: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly audience?: string;
    };
    readonly google?: {
      /** projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME. */
      readonly provider: string;
      /** A service account's address. */
      readonly serviceAccount?: string;
      /** A service account's address. */
      readonly applyServiceAccount?: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly audience?: string;
    };
    readonly azure?: {
      /** Up to 256 ASCII characters without spaces. */
      readonly tenantId: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly clientId: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly applyClientId?: string;
      /** Up to 256 ASCII characters without spaces. */
      readonly audience?: string;
    };
    readonly other?: {
      /** Up to 256 ASCII characters without spaces. */
      readonly audience: string;
    };
  };
  /** Where a stock CLI with a `cloud` block runs its plans and applies. */
  readonly executionMode: "remote" | "local";
  /** The root module's path in its repository, relative and without `.` or `..`. A plan of another directory is held, and a CLI with a `cloud` block uploads the whole repository. */
  readonly workingDirectory: string;
  /** The time between drift checks; 0 for none. */
  readonly driftCheckSeconds: number;
  /** Queues a plan when outputs that the workspace reads have changed. */
  readonly runTriggers: boolean;
  /** The state that the workspace took over. Its readers get this workspace's outputs. To set or clear it needs `admin` for "*". */
  readonly replaces: {
    readonly backend:
      | "azurerm"
      | "cloud"
      | "consul"
      | "cos"
      | "gcs"
      | "http"
      | "kubernetes"
      | "local"
      | "oci"
      | "oss"
      | "pg"
      | "remote"
      | "s3";
    /** The backend's settings. Only those that name the state are kept, and no credentials. */
    readonly config: { readonly [key: string]: JsonValue };
    /** The CLI workspace; by default `terraformWorkspace`. */
    readonly workspace?: string;
  } | null;
  /** The name of the pool whose agents run its phases; null for the service's own workers. */
  readonly pool: string | null;
  /** The name of the pool for applies and for tests that may create objects; null for `pool`. */
  readonly applyPool: string | null;
  readonly stateVersion: number | null;
  /** A UUID in lower case. */
  readonly lastAppliedRun: string | null;
  /** Source address to the version that is kept. */
  readonly providers: { readonly [key: string]: string };
  /** The lock. */
  readonly lock: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly reason: string;
    readonly lockedBy: string;
    readonly lockedAt: string;
  } | null;
  /** From the plans that could be applied, and null before the first. A stack has the worst of its deployments, which is the first in this list. */
  readonly status:
    | "failed"
    | "interrupted"
    | "canceled"
    | "applying"
    | "apply_queued"
    | "planning"
    | "queued"
    | "needs_approval"
    | "drifted"
    | "planned"
    | "applied"
    | "no_changes";
  /** The run that `status` comes from. */
  readonly statusRun: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly status:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** The plan waits, and a gate keeps it from being applied automatically. */
    readonly held: boolean;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    readonly operation: "validate" | "plan" | "test";
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly speculative: boolean;
    readonly deployment: string | null;
    readonly message: string;
    readonly createdBy: string;
    readonly createdAt: string;
    readonly updatedAt: string;
  } | null;
  /** The newest run that is no drift check. */
  readonly latestRun: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly status:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** The plan waits, and a gate keeps it from being applied automatically. */
    readonly held: boolean;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    readonly operation: "validate" | "plan" | "test";
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly speculative: boolean;
    readonly deployment: string | null;
    readonly message: string;
    readonly createdBy: string;
    readonly createdAt: string;
    readonly updatedAt: string;
  } | null;
  /** The newest plan with changes that can be approved. */
  readonly awaitingApproval: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly status:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** The plan waits, and a gate keeps it from being applied automatically. */
    readonly held: boolean;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    readonly operation: "validate" | "plan" | "test";
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly speculative: boolean;
    readonly deployment: string | null;
    readonly message: string;
    readonly createdBy: string;
    readonly createdAt: string;
    readonly updatedAt: string;
  } | null;
  /** The instances that `/resources` lists. */
  readonly resources: number;
  /** Unresolved operations in doubt. */
  readonly openDoubts: number;
  /** Those of `openDoubts` that have been adopted by id, and wait for an apply to import the object. */
  readonly adoptedDoubts: number;
  /** The last drift check since the last apply. */
  readonly drift: {
    readonly status: "drifted" | "failed" | "clean";
    readonly checkedAt: string;
    /** A UUID in lower case. */
    readonly run: string;
    readonly deployment: string | null;
    /** What an apply would do to undo the drift. */
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
  } | null;
  readonly createdAt: string;
  readonly updatedAt: string;
  /** The workspaces whose outputs its last apply read, or before that its newest plan. */
  readonly reads: readonly string[];
  /** The workspaces that read its outputs. */
  readonly readers: readonly string[];
  /** How often a stack's published outputs have changed. */
  readonly publishedVersion: number;
  /** How many more it reads, which the caller may not. */
  readonly hiddenReads: number;
  /** How many more readers it has, which the caller may not read. */
  readonly hiddenReaders: number;
};

/** The lock. */
export type Lock = {
  /** A UUID in lower case. */
  readonly id: string;
  readonly reason: string;
  readonly lockedBy: string;
  readonly lockedAt: string;
};

/** The bundle. */
export type Bundle = {
  /** A UUID in lower case. */
  readonly id: string;
  readonly sha256: string;
  readonly files: number;
  /** Unpacked. */
  readonly bytes: number;
};

/** The variable. */
export type Variable = {
  readonly key: string;
  /** Null if it is sensitive or apply-only, and not revealed. */
  readonly value: JsonValue;
  readonly kind: "input" | "env";
  readonly hcl: boolean;
  readonly sensitive: boolean;
  readonly applyOnly: boolean;
  readonly description: string;
  readonly updatedAt: string;
};

/** The variable set. */
export type VariableSet = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly workspaces: readonly string[];
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** Why the service started the run. */
export type RunTrigger = {
  /** A drift check, or a change of outputs that the run reads. */
  readonly kind: "drift" | "outputs";
  /** The workspaces whose outputs have changed. */
  readonly upstreams: readonly {
    /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
    readonly workspace: string;
    readonly stateVersion: number;
  }[];
};

/** The run. */
export type Run = {
  /** A UUID in lower case. */
  readonly id: string;
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly workspace: string;
  readonly status:
    | "queued"
    | "validating"
    | "validated"
    | "planning"
    | "planned"
    | "apply_queued"
    | "applying"
    | "applied"
    | "testing"
    | "tests_passed"
    | "tests_failed"
    | "failed"
    | "canceled"
    | "discarded"
    | "stale"
    | "interrupted";
  /** Only a request can move the run on. */
  readonly settled: boolean;
  /** The plan waits, and a gate keeps it from being applied automatically. */
  readonly held: boolean;
  /** Only in a list: the run's texts and lists were long, and are shortened here. */
  readonly abridged?: boolean;
  readonly hasChanges: boolean;
  readonly summary: {
    readonly add: number;
    readonly change: number;
    readonly destroy: number;
    readonly import: number;
    readonly move: number;
    readonly forget: number;
    readonly defer: number;
    /** How many times actions are invoked. Absent if none is. */
    readonly invoke?: number;
  };
  /** How far the apply got, in operations. Absent before it starts, and for old runs. */
  readonly result?: {
    readonly done: number;
    /** With those that failed a condition, or left their object tainted. */
    readonly failed: number;
    readonly inDoubt: number;
    readonly notStarted: number;
    /** Only while the apply runs. */
    readonly running?: number;
  };
  /** What `result.done` is made of. */
  readonly doneByAction?: {
    readonly create: number;
    readonly update: number;
    readonly delete: number;
    readonly forget: number;
    readonly read: number;
    readonly invoke: number;
  };
  readonly diagnostics: readonly {
    readonly severity: "error" | "warning";
    /** Names the problem, and stays when the wording changes. A release may add codes. */
    readonly code: string;
    /** Of the code. `limit` is a limit of Plinth, and `mistake` is one in the configuration or the inputs. */
    readonly category:
      | "mistake"
      | "condition"
      | "limit"
      | "provider"
      | "environment"
      | "internal"
      | "notice"
      | "unknown";
    readonly summary: string;
    readonly detail: string;
    readonly address?: string;
    readonly range?: {
      readonly filename: string;
      readonly start: {
        readonly line: number;
        readonly column: number;
        readonly byte: number;
      };
      readonly end: {
        readonly line: number;
        readonly column: number;
        readonly byte: number;
      };
    };
    readonly snippet?: {
      readonly context: string | null;
      readonly code: string;
      readonly start_line: number;
      readonly highlight_start_offset: number;
      readonly highlight_end_offset: number;
      /** What a failed assertion of a test compared, masked. */
      readonly values: readonly {
        readonly traversal: string;
        readonly statement: string;
      }[];
    };
  }[];
  /** Each gate's verdict on the plan. Only an approval applies a plan that is `held`. */
  readonly gates: readonly {
    readonly name: string;
    readonly status: "passed" | "advisory" | "overridden" | "held" | "pending" | "failed";
    readonly message: string;
    /** Set if the gate is a rule. */
    readonly enforcement?: "mandatory" | "overridable" | "advisory";
    /** It has failed, and an override would get the plan past it. */
    readonly overridable?: boolean;
    /** The rule has failed because it could not answer. An approval asks it again. */
    readonly unanswered?: boolean;
    readonly override?: {
      readonly principal: {
        /** A UUID in lower case. */
        readonly id: string;
        readonly kind: "person" | "token" | "job";
        /** Several principals may share a name. */
        readonly name: string;
      };
      readonly reason: string;
      readonly time: string;
    };
    readonly approvals?: {
      readonly required: number;
      readonly given: number;
      readonly teams: readonly string[];
    };
    readonly check?: {
      readonly status: "pending" | "passed" | "failed";
      readonly url?: string;
    };
  }[];
  /** The verdicts are not final: an outside check has yet to answer, or a changed rule is being asked. */
  readonly checking: boolean;
  /** Who has approved this plan, in order. */
  readonly approvals: readonly {
    readonly principal: {
      /** A UUID in lower case. */
      readonly id: string;
      readonly kind: "person" | "token" | "job";
      /** Several principals may share a name. */
      readonly name: string;
    };
    readonly time: string;
  }[];
  /** Operations that may have reached the provider, and had no result when the run ended. */
  readonly inDoubt: readonly {
    readonly address: string;
    readonly action: string;
    readonly deposed?: string;
    /** Absent while it is still in doubt. */
    readonly resolution?: "adopted" | "dismissed";
  }[];
  /** Set once a test has ended. */
  readonly tests?: {
    readonly passed: number;
    readonly failed: number;
    readonly errored: number;
    readonly skipped: number;
    /** The real objects that were not destroyed, or may have been made. */
    readonly remaining: readonly {
      readonly file: string;
      readonly module: string;
      readonly address: string;
      readonly inDoubt: boolean;
    }[];
  };
  readonly filter?: readonly string[];
  readonly testDirectory?: string;
  readonly noTests?: boolean;
  /** Of a test: its token has `apply`, so it may create objects. */
  readonly realChanges?: boolean;
  /** How long the apply's operations should take, from the durations recorded for each type. */
  readonly estimate?: {
    readonly seconds: number;
    /** Of kinds that have never been timed. They count as no time. */
    readonly untimedOperations: number;
  };
  /** Milliseconds, by phase and step. */
  readonly timings: { readonly [key: string]: { readonly [key: string]: number } };
  readonly providers: readonly {
    readonly source: string;
    readonly version: string;
  }[];
  /** A UUID in lower case. */
  readonly bundle: string | null;
  readonly operation: "validate" | "plan" | "test";
  readonly mode: "normal" | "destroy" | "refresh-only";
  readonly directory: string;
  /** Whose meaning holds where OpenTofu and Terraform conflict. */
  readonly dialect: "opentofu" | "terraform";
  readonly varFiles: readonly string[];
  readonly targets: readonly string[];
  readonly excludes: readonly string[];
  readonly replace: readonly string[];
  readonly invoke: readonly string[];
  /** Whether to read the remote objects first. `minimal` reads only those that would change. */
  readonly refresh: true | false | "minimal";
  /** The objects that a minimal plan did not read, and the earliest of their last reads. */
  readonly unread: {
    readonly count: number;
    /** How many of them needed no call of their provider at all. */
    readonly remembered: number;
    readonly oldestRead: string | null;
    /** How many have no known read, as after the apply that wrote them. */
    readonly withoutRead: number;
  } | null;
  readonly parallelism: number;
  /** The request gave no `parallelism`, so the plan's reads may exceed it. */
  readonly widensReads: boolean;
  readonly upgrade: boolean;
  readonly forget: boolean;
  readonly autoApply: boolean;
  readonly speculative: boolean;
  readonly generateConfig?: boolean;
  readonly query?: boolean;
  readonly defer: boolean;
  readonly deployment: string | null;
  /** False if the plan leaves work for another round. */
  readonly complete: boolean;
  /** Counts from 1. */
  readonly round: number;
  /** A UUID in lower case. */
  readonly previousRun: string | null;
  /** The round that the service queued after this one's apply. */
  readonly nextRun: string | null;
  /** What the deployment's rules say of the plan. */
  readonly approval?: {
    readonly approved: boolean;
    readonly reasons: readonly string[];
  };
  readonly trigger?: RunTrigger;
  /** A UUID in lower case. */
  readonly changeset?: string;
  readonly message: string;
  readonly labels: { readonly [key: string]: string };
  readonly cancelRequested: boolean;
  /** Who first asked it to stop. Null if only the service did. */
  readonly canceledBy: string | null;
  /** The first request to stop, and the first with `force`. */
  readonly cancels: readonly {
    readonly by: string;
    readonly time: string;
    readonly force: boolean;
  }[];
  /** The version of the state that was planned from; 0 for none. */
  readonly baseVersion: number | null;
  /** The version that the apply made, if it made one. */
  readonly stateVersion: number | null;
  readonly createdBy: string;
  readonly author: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly kind: "person" | "token" | "job";
    /** Several principals may share a name. */
    readonly name: string;
  } | null;
  /** Of a rerun of work that was not applied in full: who sent that. Under a rule, they cannot approve it either. */
  readonly coauthors: readonly {
    /** A UUID in lower case. */
    readonly id: string;
    readonly kind: "person" | "token" | "job";
    /** Several principals may share a name. */
    readonly name: string;
  }[];
  /** What a CI system has signed about the job that sent the configuration. */
  readonly source: {
    readonly issuer: string;
    readonly repository: string;
    readonly ref: string;
    readonly commit: string;
  } | null;
  readonly approvedBy: string | null;
  /** Of the phase that started last. Null before the first, and for the service's own workers. */
  readonly pool: string | null;
  readonly createdAt: string;
  readonly updatedAt: string;
  readonly applyStartedAt: string | null;
  readonly finishedAt: string | null;
};

/** One page of changes. */
export type Changes = {
  readonly items: readonly {
    /** The address of a resource's or an action's instance, or `output.NAME`. */
    readonly address: string;
    /** A module or component instance's address; empty for the root module. */
    readonly module: string;
    readonly deposed?: string;
    readonly action:
      | "delete"
      | "replace"
      | "forget"
      | "update"
      | "create"
      | "invoke"
      | "import"
      | "move"
      | "read"
      | "output"
      | "defer"
      | "drift";
    /** The kind of a replacement, or what happens to an output, a deferred or a drifted object. */
    readonly plannedAction:
      | "no-op"
      | "create"
      | "read"
      | "update"
      | "delete"
      | "forget"
      | "delete-then-create"
      | "create-then-delete"
      | "forget-then-create"
      | "invoke";
    /** The apply destroys an object. */
    readonly destructive: boolean;
    readonly movedFrom?: string;
    readonly imported: boolean;
    /** Of a state's version: the object is tainted in it. */
    readonly tainted?: boolean;
    /** What the apply made of it. Absent before the apply, while it is `running`, and for old runs. */
    readonly outcome?: "partly" | "in_doubt" | "tainted" | "failed" | "done" | "not_started";
    /** Such as `deleted, not yet created`. */
    readonly outcomeDetail?: string;
    /** One of its operations is under way. */
    readonly running?: boolean;
    /** A sentence that names the address, without a full stop. */
    readonly headline: string;
    /** Clauses such as `because it is tainted`. */
    readonly reasons: readonly string[];
    /** The paths of the attributes that cannot change in place. */
    readonly forcesReplacement: readonly string[];
    /** The diff. Empty with `diff=false`. */
    readonly lines: readonly {
      readonly kind: "add" | "remove" | "change" | "same" | "note";
      /** Indented, without a symbol. */
      readonly text: string;
      /** Where a string of several lines begins: its two sides, exactly. */
      readonly texts?: {
        readonly before?: string;
        readonly after?: string;
      };
    }[];
  }[];
  /** Pass it as `after` for the next page. Null on the last. */
  readonly next: string | null;
  /** How many entries pass the filters. */
  readonly total: number;
  /** Of all entries, whatever the filters. */
  readonly counts: {
    readonly delete: number;
    readonly replace: number;
    readonly forget: number;
    readonly update: number;
    readonly create: number;
    readonly invoke: number;
    readonly import: number;
    readonly move: number;
    readonly read: number;
    readonly output: number;
    readonly defer: number;
    readonly drift: number;
  };
  /** Of all entries, once the apply has started. */
  readonly outcomes?: {
    readonly partly: number;
    readonly in_doubt: number;
    readonly tainted: number;
    readonly failed: number;
    readonly done: number;
    readonly not_started: number;
  };
  /** Sentences about the plan as a whole. */
  readonly notices: readonly string[];
};

/** The execution graph, with a node for each action on each resource block. */
export type Graph = {
  readonly nodes: readonly {
    /** The resource block's address, without the keys of modules and instances. */
    readonly address: string;
    readonly module: string;
    /** The address within the module. */
    readonly resource: string;
    /** A `join` stands where many nodes wait for many. It has no address and no operations. */
    readonly action: "create" | "update" | "delete" | "forget" | "read" | "invoke" | "join";
    readonly operations: number;
    readonly running: number;
    readonly completed: number;
    /** With those that failed a condition, or left their object tainted. */
    readonly failed: number;
    readonly inDoubt: number;
    /** The indexes of the nodes that it waits for. All are below its own. */
    readonly after: readonly number[];
  }[];
  /** The last event that the progress includes. */
  readonly seq: number;
};

/** What an approver must know of a plan besides its changes. */
export type Review = {
  /** The run that had been applied last when the plan was made. */
  readonly base: {
    readonly status: "compared" | "none" | "removed" | "unknown";
    /** A UUID in lower case. */
    readonly run: string | null;
  };
  /** A later plan that waits too, and would go stale. */
  readonly newerRun: string | null;
  /** The diffs are not masked. */
  readonly revealed: boolean;
  /** Sentences on what keeps the review from being whole. */
  readonly notices: readonly string[];
  /** Every file that differs from the base's. */
  readonly files: readonly {
    /** In the run's bundle, or for a removed file in the base's. */
    readonly path: string;
    /** Its path in the base's bundle, if that is another. */
    readonly previousPath: string | null;
    /** `unknown` if the base is not known or kept. */
    readonly status: "added" | "changed" | "removed" | "unknown";
    readonly kind: "configuration" | "variables" | "other";
    /** The hunks of a unified diff. Of a masked variable file, only names. */
    readonly diff: string | null;
    /** Why `diff` is null. */
    readonly omitted: "needs_secrets" | "binary" | "too_large" | "not_asked";
    /** Sentences on what the diff does not show, such as a link or a mode. */
    readonly notes: readonly string[];
  }[];
  /** Paths that were written or removed while planning. The apply finds them as the plan left them. */
  readonly writtenFiles: readonly string[];
  /** The apply runs no others. Null if they are not known. */
  readonly commands:
    | readonly {
        readonly address: string;
        /** `local-exec`, `remote-exec`, `file`, `external` or `action`. */
        readonly kind: string;
        /** A provisioner runs on `create` or `destroy`. A program has run in the `plan`, or runs in the `apply`. An action has its event, or `invoke` if the run asks for it. */
        readonly when:
          | "plan"
          | "apply"
          | "create"
          | "destroy"
          | "before_create"
          | "after_create"
          | "before_update"
          | "after_update"
          | "before_destroy"
          | "after_destroy"
          | "invoke";
        /** It may run in a later round, whose plan will list it again. */
        readonly deferred: boolean;
        readonly file: string;
        readonly line: number;
        /** As far as it is known and not secret. */
        readonly command: string;
        /** All the others. */
        readonly arguments: readonly {
          readonly name: string;
          readonly value: string;
        }[];
      }[]
    | null;
  /** The names of the environment variables that the apply gets. */
  readonly env: readonly string[];
  /** Where each comes from. */
  readonly inputs: {
    readonly env: readonly {
      readonly name: string;
      readonly from: "variable_set" | "workspace" | "run" | "approval";
      /** The variable set's name. */
      readonly set: string | null;
      readonly applyOnly: boolean;
      /** The other origins that have this name, and lose. */
      readonly overrides: readonly ("variable_set" | "workspace" | "run" | "approval")[];
    }[];
    readonly variables: readonly {
      readonly name: string;
      readonly from: "variable_set" | "workspace" | "run" | "approval";
      /** The variable set's name. */
      readonly set: string | null;
      readonly applyOnly: boolean;
      /** The other origins that have this name, and lose. */
      readonly overrides: readonly ("variable_set" | "workspace" | "run" | "approval")[];
    }[];
  };
  /** Those that differ from the base's. */
  readonly providers: readonly {
    readonly source: string;
    /** `unknown` if the base's are not known. */
    readonly status: "added" | "changed" | "removed" | "unknown";
    readonly before: {
      readonly version: string;
      /** The registry that it comes from. */
      readonly host: string | null;
      readonly checksum: string | null;
    } | null;
    readonly after: {
      readonly version: string;
      /** The registry that it comes from. */
      readonly host: string | null;
      readonly checksum: string | null;
    } | null;
  }[];
  /** The remote modules that differ from the base's. */
  readonly modules: readonly {
    readonly call: string;
    /** `unknown` if the base's are not known. */
    readonly status: "added" | "changed" | "removed" | "unknown";
    readonly before: {
      /** Without credentials. Null in a plan of an earlier release. */
      readonly source: string | null;
      /** A registry's version, or a git commit. */
      readonly version: string | null;
      readonly subdirectory: string;
      /** The SHA-256 of the package that the plan holds. */
      readonly digest: string;
    } | null;
    readonly after: {
      /** Without credentials. Null in a plan of an earlier release. */
      readonly source: string | null;
      /** A registry's version, or a git commit. */
      readonly version: string | null;
      readonly subdirectory: string;
      /** The SHA-256 of the package that the plan holds. */
      readonly digest: string;
    } | null;
  }[];
  /** What a CI system has signed about the job that sent the configuration. */
  readonly source: {
    readonly issuer: string;
    readonly repository: string;
    readonly ref: string;
    readonly commit: string;
  } | null;
  /** Whatever the run's author wrote. Nothing has checked them. */
  readonly labels: { readonly [key: string]: string };
  readonly options: {
    readonly mode: "normal" | "destroy" | "refresh-only";
    readonly directory: string;
    /** Whose meaning holds where OpenTofu and Terraform conflict. */
    readonly dialect: "opentofu" | "terraform";
    readonly deployment: string | null;
    readonly varFiles: readonly string[];
    readonly targets: readonly string[];
    readonly excludes: readonly string[];
    readonly replace: readonly string[];
    readonly invoke: readonly string[];
    /** Whether to read the remote objects first. `minimal` reads only those that would change. */
    readonly refresh: true | false | "minimal";
    readonly upgrade: boolean;
    readonly forget: boolean;
    /** The run sets arguments of providers. */
    readonly providerInputs: boolean;
  };
};

/** What the run waits for. */
export type Waiting = {
  readonly reason:
    | "none"
    | "approval"
    | "lock"
    | "earlier_run"
    | "no_worker"
    | "workers_busy"
    | "pool_excludes_workspace"
    | "no_agent"
    | "pool_busy"
    | "starting";
  readonly message: string;
  /** The pool, if the run waits for nothing but one of its agents. */
  readonly pool?: string;
  /** With `earlier_run`: the run whose turn it is. */
  readonly runId?: string;
  /** With `earlier_run`. */
  readonly runsAhead?: number;
  readonly lock?: {
    readonly lockedBy: string;
    readonly lockedAt: string;
    readonly reason: string;
  };
};

/** The changeset. */
export type Changeset = {
  /** A UUID in lower case. */
  readonly id: string;
  /** `plan` makes previews, which are never applied. */
  readonly operation: "plan" | "apply";
  readonly status: "planning" | "planned" | "applying" | "waiting" | "applied" | "failed" | "canceled";
  /** Only a request can move the changeset on. */
  readonly settled: boolean;
  /** Whether to read the remote objects first. `minimal` reads only those that would change. */
  readonly refresh: true | false | "minimal";
  /** A UUID in lower case. */
  readonly reviewed: string | null;
  /** As its author says. A new preview cancels the unfinished ones of the pull request's other commits. */
  readonly pullRequest: {
    /** Such as `github.com/acme/infra`. */
    readonly repository: string;
    readonly number: number;
    /** A commit's hash in lower case. */
    readonly commit: string;
    /** An HTTP URL. */
    readonly url?: string;
  } | null;
  /** The preview of a newer commit, which canceled this one. */
  readonly supersededBy: string | null;
  readonly message: string;
  readonly labels: { readonly [key: string]: string };
  readonly createdBy: string;
  readonly author: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly kind: "person" | "token" | "job";
    /** Several principals may share a name. */
    readonly name: string;
  } | null;
  /** What a CI system has signed about the job that sent the configuration. */
  readonly source: {
    readonly issuer: string;
    readonly repository: string;
    readonly ref: string;
    readonly commit: string;
  } | null;
  readonly createdAt: string;
  readonly finishedAt: string | null;
  /** Upstream first. Only the workspaces that the caller may read. */
  readonly runs: readonly {
    /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
    readonly workspace: string;
    /** Null until the workspace's turn has come. */
    readonly runId: string | null;
    /** The workspaces of the changeset whose outputs it reads. */
    readonly after: readonly string[];
    readonly status: "pending" | "running" | "planned" | "waiting" | "applied" | "failed" | "blocked" | "canceled";
    readonly runStatus:
      | "queued"
      | "validating"
      | "validated"
      | "planning"
      | "planned"
      | "apply_queued"
      | "applying"
      | "applied"
      | "testing"
      | "tests_passed"
      | "tests_failed"
      | "failed"
      | "canceled"
      | "discarded"
      | "stale"
      | "interrupted";
    /** A `reader` is here for what it reads. An `outside` one is previewed from its last applied bundle. */
    readonly role: "chosen" | "reader" | "outside";
    /** Why it is in the changeset. */
    readonly reasons: readonly string[];
    /** Why it has no run, or why that does not count. Often empty. */
    readonly detail: string;
    readonly hasChanges: boolean;
    readonly summary: {
      readonly add: number;
      readonly change: number;
      readonly destroy: number;
      readonly import: number;
      readonly move: number;
      readonly forget: number;
      readonly defer: number;
      /** How many times actions are invoked. Absent if none is. */
      readonly invoke?: number;
    };
    /** How far the apply got, in operations. Absent before it starts, and for old runs. */
    readonly result?: {
      readonly done: number;
      /** With those that failed a condition, or left their object tainted. */
      readonly failed: number;
      readonly inDoubt: number;
      readonly notStarted: number;
      /** Only while the apply runs. */
      readonly running?: number;
    };
    /** What `result.done` is made of. */
    readonly doneByAction?: {
      readonly create: number;
      readonly update: number;
      readonly delete: number;
      readonly forget: number;
      readonly read: number;
      readonly invoke: number;
    };
    /** As in a list of runs, so long ones are shortened. */
    readonly diagnostics: readonly {
      readonly severity: "error" | "warning";
      /** Names the problem, and stays when the wording changes. A release may add codes. */
      readonly code: string;
      /** Of the code. `limit` is a limit of Plinth, and `mistake` is one in the configuration or the inputs. */
      readonly category:
        | "mistake"
        | "condition"
        | "limit"
        | "provider"
        | "environment"
        | "internal"
        | "notice"
        | "unknown";
      readonly summary: string;
      readonly detail: string;
      readonly address?: string;
      readonly range?: {
        readonly filename: string;
        readonly start: {
          readonly line: number;
          readonly column: number;
          readonly byte: number;
        };
        readonly end: {
          readonly line: number;
          readonly column: number;
          readonly byte: number;
        };
      };
      readonly snippet?: {
        readonly context: string | null;
        readonly code: string;
        readonly start_line: number;
        readonly highlight_start_offset: number;
        readonly highlight_end_offset: number;
        /** What a failed assertion of a test compared, masked. */
        readonly values: readonly {
          readonly traversal: string;
          readonly statement: string;
        }[];
      };
    }[];
    /** The gate `as-reviewed` says what differs from the review, a line for each thing. */
    readonly gates: readonly {
      readonly name: string;
      readonly status: "passed" | "advisory" | "overridden" | "held" | "pending" | "failed";
      readonly message: string;
      /** Set if the gate is a rule. */
      readonly enforcement?: "mandatory" | "overridable" | "advisory";
      /** It has failed, and an override would get the plan past it. */
      readonly overridable?: boolean;
      /** The rule has failed because it could not answer. An approval asks it again. */
      readonly unanswered?: boolean;
      readonly override?: {
        readonly principal: {
          /** A UUID in lower case. */
          readonly id: string;
          readonly kind: "person" | "token" | "job";
          /** Several principals may share a name. */
          readonly name: string;
        };
        readonly reason: string;
        readonly time: string;
      };
      readonly approvals?: {
        readonly required: number;
        readonly given: number;
        readonly teams: readonly string[];
      };
      readonly check?: {
        readonly status: "pending" | "passed" | "failed";
        readonly url?: string;
      };
    }[];
    readonly approvals: readonly {
      readonly principal: {
        /** A UUID in lower case. */
        readonly id: string;
        readonly kind: "person" | "token" | "job";
        /** Several principals may share a name. */
        readonly name: string;
      };
      readonly time: string;
    }[];
    /** An approval by the caller would be recorded. */
    readonly approvable: boolean;
  }[];
  /** Readers whose inputs would not change. */
  readonly leftOut: readonly string[];
  /** How many workspaces are affected that the caller may not read. */
  readonly hidden: number;
};

export type ChangesetSummary = {
  /** A UUID in lower case. */
  readonly id: string;
  /** `plan` makes previews, which are never applied. */
  readonly operation: "plan" | "apply";
  readonly status: "planning" | "planned" | "applying" | "waiting" | "applied" | "failed" | "canceled";
  /** Only a request can move the changeset on. */
  readonly settled: boolean;
  /** Whether to read the remote objects first. `minimal` reads only those that would change. */
  readonly refresh: true | false | "minimal";
  /** A UUID in lower case. */
  readonly reviewed: string | null;
  /** As its author says. A new preview cancels the unfinished ones of the pull request's other commits. */
  readonly pullRequest: {
    /** Such as `github.com/acme/infra`. */
    readonly repository: string;
    readonly number: number;
    /** A commit's hash in lower case. */
    readonly commit: string;
    /** An HTTP URL. */
    readonly url?: string;
  } | null;
  /** The preview of a newer commit, which canceled this one. */
  readonly supersededBy: string | null;
  readonly message: string;
  readonly labels: { readonly [key: string]: string };
  readonly createdBy: string;
  readonly author: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly kind: "person" | "token" | "job";
    /** Several principals may share a name. */
    readonly name: string;
  } | null;
  /** What a CI system has signed about the job that sent the configuration. */
  readonly source: {
    readonly issuer: string;
    readonly repository: string;
    readonly ref: string;
    readonly commit: string;
  } | null;
  readonly createdAt: string;
  readonly finishedAt: string | null;
  /** Those of `runs`. */
  readonly workspaces: readonly string[];
};

export type Check = {
  /** A UUID in lower case. */
  readonly id: string;
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly gate: string;
  readonly status: "pending" | "passed" | "failed";
  readonly message: string;
  /** An http or https URL. */
  readonly url: string | null;
  readonly outcomes: readonly {
    readonly id: string;
    readonly description: string;
    /** Markdown from outside. Show it as text. */
    readonly body: string;
    /** An http or https URL. */
    readonly url: string | null;
    readonly tags: readonly {
      readonly name: string;
      readonly label: string;
      readonly level: "none" | "info" | "warning" | "error";
    }[];
  }[];
  /** The check sent more outcomes than are kept. */
  readonly truncated: boolean;
  /** How often the request has been sent. */
  readonly attempts: number;
  /** Why an attempt failed, while another is to come. */
  readonly error: string | null;
  readonly createdAt: string;
  readonly endedAt: string | null;
};

/** The expression's value. */
export type Evaluated = {
  /** Null wherever it is hidden or unknown. */
  readonly value: JsonValue;
  /** As in a state, such as `["list", "string"]`. */
  readonly type: JsonValue;
  /** Some of it is, or comes from what is. */
  readonly sensitive: boolean;
  /** False if a part is hidden, or is known only after an apply. */
  readonly known: boolean;
  /** As `tofu console` prints it. */
  readonly text: string;
};

/** The steps from a planned change back to its causes. */
export type Chain = {
  readonly steps: readonly {
    /** It explains the nearest step above it that is less deep. */
    readonly depth: number;
    readonly kind:
      | "change"
      | "attribute"
      | "local"
      | "input"
      | "output"
      | "instances"
      | "configuration"
      | "variable"
      | "computed"
      | "data"
      | "drift"
      | "function"
      | "file"
      | "context"
      | "trigger"
      | "request"
      | "tainted"
      | "state"
      | "sensitive"
      | "repeated"
      | "limit";
    /** Such as `module.app.var.size`. */
    readonly subject: string;
    /** Sentences about the subject. */
    readonly text?: string;
    /** The old value in one line, if it is known and differs. */
    readonly before?: string;
    /** The planned value in one line. */
    readonly after?: string;
    /** Where it is written. */
    readonly file?: string;
    readonly line?: number;
    /** The expression in one line. Absent where it might hold a secret. */
    readonly source?: string;
  }[];
  /** There are more causes than are listed. */
  readonly truncated: boolean;
  /** The applied run that tells which inputs changed. Without one, all that a value is made from is listed. */
  readonly comparedWith: string | null;
};

/** A version of the state. */
export type StateVersion = {
  /** Only rises, whatever the serial does. */
  readonly version: number;
  readonly serial: number;
  readonly lineage: string;
  readonly cause: "apply" | "import" | "rollback" | "move" | "remove" | "taint" | "untaint" | "adopt";
  /** A UUID in lower case. */
  readonly runId: string | null;
  readonly objects: number;
  readonly createdBy: string;
  readonly createdAt: string;
};

/** One object of a state. */
export type StateObject = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly workspace: string;
  /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
  readonly deployment?: string;
  readonly address: string;
  readonly deposed: string | null;
  readonly module: string;
  readonly mode: string;
  readonly type: string;
  readonly name: string;
  readonly provider: string;
  /** Null if the object has none, or a sensitive one. */
  readonly id: string | null;
  readonly tainted: boolean;
  /** The current version of the state, or the last that held the object. */
  readonly version: number;
  /** The version in which it left this address. */
  readonly removedIn: number | null;
  /** Where that version put it, if it stayed in the state. */
  readonly movedTo: {
    readonly address: string;
    readonly deposed: string | null;
  } | null;
  /** Of the deposed objects that the address has now. */
  readonly deposedKeys: readonly string[];
  /** Its attributes. Null wherever they are hidden. */
  readonly values: JsonValue;
  /** Has the shape of `values`, and is true where they are sensitive. */
  readonly sensitiveValues: JsonValue;
};

/** One page of related objects, the nearest first. */
export type Relations = {
  readonly items: readonly {
    readonly address: string;
    readonly deposed: string | null;
    readonly module: string;
    readonly mode: string;
    readonly type: string;
    readonly name: string;
    readonly provider: string;
    /** Null if the object has none, or a sensitive one. */
    readonly id: string | null;
    readonly tainted: boolean;
    /** Another of the listed objects lies between the two. */
    readonly indirect: boolean;
  }[];
  /** Pass it as `after` for the next page. Null on the last. */
  readonly next: string | null;
  readonly total: number;
};

/** An operation whose outcome is unknown. */
export type Doubt = {
  readonly id: string;
  /** A UUID in lower case. */
  readonly runId: string;
  readonly address: string;
  readonly deposed: string | null;
  readonly action: string;
  /** The result came after the run had ended, and can be adopted. */
  readonly hasLateResult: boolean;
  /** The id that it was adopted with, for the next plan to import. */
  readonly objectId: string | null;
  /** `dismissed` or `adopted`. */
  readonly resolution: string | null;
  readonly resolvedBy: string | null;
  readonly resolvedAt: string | null;
  readonly createdAt: string;
};

/** The webhook, with its secret. */
export type NewWebhook = {
  /** A UUID in lower case. */
  readonly id: string;
  /** On a host that `PLINTH_WEBHOOK_HOSTS` allows. */
  readonly url: string;
  /** `event`, the default, sends the event. `slack` sends a message. */
  readonly format: "event" | "slack";
  readonly description: string;
  readonly events: readonly (
    | "run.planned"
    | "run.needs_approval"
    | "run.gate_failed"
    | "run.applied"
    | "run.failed"
    | "run.interrupted"
    | "run.canceled"
    | "run.discarded"
    | "run.stale"
    | "run.validated"
    | "run.tests_passed"
    | "run.tests_failed"
    | "state.version_created"
    | "drift.detected"
    | "drift.clean"
    | "drift.failed"
  )[];
  readonly workspaces: readonly string[];
  readonly enabled: boolean;
  readonly previousSecretExpiresAt: string | null;
  readonly createdAt: string;
  readonly updatedAt: string;
  /** The signing secret. It is never shown again. */
  readonly secret: string;
};

/** The webhook. */
export type Webhook = {
  /** A UUID in lower case. */
  readonly id: string;
  /** On a host that `PLINTH_WEBHOOK_HOSTS` allows. */
  readonly url: string;
  /** `event`, the default, sends the event. `slack` sends a message. */
  readonly format: "event" | "slack";
  readonly description: string;
  readonly events: readonly (
    | "run.planned"
    | "run.needs_approval"
    | "run.gate_failed"
    | "run.applied"
    | "run.failed"
    | "run.interrupted"
    | "run.canceled"
    | "run.discarded"
    | "run.stale"
    | "run.validated"
    | "run.tests_passed"
    | "run.tests_failed"
    | "state.version_created"
    | "drift.detected"
    | "drift.clean"
    | "drift.failed"
  )[];
  readonly workspaces: readonly string[];
  readonly enabled: boolean;
  readonly previousSecretExpiresAt: string | null;
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** One event for one webhook. */
export type WebhookDelivery = {
  /** The `webhook-id` of every attempt. */
  readonly id: string;
  readonly type:
    | "run.planned"
    | "run.needs_approval"
    | "run.gate_failed"
    | "run.applied"
    | "run.failed"
    | "run.interrupted"
    | "run.canceled"
    | "run.discarded"
    | "run.stale"
    | "run.validated"
    | "run.tests_passed"
    | "run.tests_failed"
    | "state.version_created"
    | "drift.detected"
    | "drift.clean"
    | "drift.failed"
    | "webhook.test";
  /** The event. It is the body that is sent, unless the format is `slack`. */
  readonly payload: JsonValue;
  readonly status: "pending" | "delivered" | "failed";
  readonly attempts: number;
  /** Of the last attempt that has ended. */
  readonly responseStatus: number | null;
  readonly error: string | null;
  readonly createdAt: string;
  readonly lastAttemptAt: string | null;
  readonly nextAttemptAt: string | null;
};

export type Agent = {
  /** A UUID in lower case. */
  readonly id: string;
  readonly host: string;
  /** How many phases it runs at once. */
  readonly slots: number;
  readonly isolation: "namespaces" | "user" | "none";
  /** Why each stronger level is not in force. */
  readonly isolationNotes: readonly string[];
  /** It has no sandbox, so it runs only the code of `admin` for "*". */
  readonly adminOnly: boolean;
  readonly startedAt: string;
  readonly seenAt: string;
};

/** The pool, without its token. */
export type Pool = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly workspaces: readonly string[];
  /** Those that have reported in the last minute. */
  readonly agents: readonly Agent[];
  /** How many phases its agents run at once. */
  readonly slots: number;
  /** Phases in progress. */
  readonly running: number;
  /** Phases that wait for a slot, and for nothing else. */
  readonly waiting: number;
  readonly longestWaitSeconds: number;
  readonly tokenCreatedAt: string;
  readonly previousTokenExpiresAt: string | null;
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** The pool and its new token. */
export type PoolWithToken = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly workspaces: readonly string[];
  /** Those that have reported in the last minute. */
  readonly agents: readonly Agent[];
  /** How many phases its agents run at once. */
  readonly slots: number;
  /** Phases in progress. */
  readonly running: number;
  /** Phases that wait for a slot, and for nothing else. */
  readonly waiting: number;
  readonly longestWaitSeconds: number;
  readonly tokenCreatedAt: string;
  readonly previousTokenExpiresAt: string | null;
  readonly createdAt: string;
  readonly updatedAt: string;
  /** For PLINTH_AGENT_TOKEN. It is shown only this once. */
  readonly token: string;
};

/** The rule. */
export type Rule = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly workspaces: readonly string[];
  readonly enforcement: "mandatory" | "overridable" | "advisory";
  /** How many others than the author must approve. */
  readonly approvals: number;
  /** The teams whose members count. With none, anybody does. */
  readonly approvers: readonly string[];
  /** What no plan may delete, replace or forget. */
  readonly protect: readonly string[];
  /** The most deletes and replacements in one plan. */
  readonly maxDeletes: number | null;
  /** No provisioner and no `external` program may run. */
  readonly forbidCommands: boolean;
  /** The plan must come from a CI job on one of these. */
  readonly verifiedRefs: readonly string[];
  readonly verifiedRepositories: readonly string[];
  /** A policy as conftest reads it, with the masked plan JSON as `input`. It may be several files in a row. */
  readonly rego: string | null;
  readonly check: {
    readonly url: string;
    readonly hasSecret: boolean;
  } | null;
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** The token, without its secret. */
export type Token = {
  /** A UUID in lower case. */
  readonly id: string;
  readonly name: string;
  readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
  readonly workspaces: readonly string[];
  readonly createdAt: string;
  readonly expiresAt: string | null;
  readonly revokedAt: string | null;
  /** It is PLINTH_ADMIN_TOKEN, which cannot be revoked. */
  readonly fromSettings: boolean;
  /** The person or the CI job as whom it acts. */
  readonly owner: {
    /** A UUID in lower case. */
    readonly id: string;
    readonly kind: "person" | "token" | "job";
    /** Several principals may share a name. */
    readonly name: string;
  } | null;
};

/** Whoever is in one of its groups has its actions in its workspaces. */
export type Team = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  readonly groups: readonly string[];
  readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
  readonly workspaces: readonly string[];
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** Someone who has signed in. */
export type Person = {
  /** A UUID in lower case. */
  readonly id: string;
  readonly name: string;
  readonly issuer: string;
  readonly subject: string;
  /** As the issuer gave them at the last sign-in. */
  readonly groups: readonly string[];
  readonly teams: readonly string[];
  readonly signedInAt: string;
  readonly blockedAt: string | null;
  readonly createdAt: string;
};

/** The trust. */
export type Trust = {
  /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
  readonly name: string;
  /** A URL, exactly as the tokens have it in `iss`. */
  readonly issuer: string;
  /** From 1 to 1000 characters, without control characters. */
  readonly audience: string;
  /** For each claim's name, a pattern in which `*` stands for any run of characters. All must match. */
  readonly claims: { readonly [key: string]: string };
  readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
  readonly workspaces: readonly string[];
  readonly createdAt: string;
  readonly updatedAt: string;
};

/** The installation. */
export type System = {
  /** The weakest level among `workers`. Null if there are none. */
  readonly isolation: "namespaces" | "user" | "none" | null;
  /** The service's own. */
  readonly workers: readonly Agent[];
  readonly pools: readonly {
    /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
    readonly name: string;
    /** Those that have reported in the last minute. */
    readonly agents: readonly Agent[];
    /** How many phases its agents run at once. */
    readonly slots: number;
    /** Phases in progress. */
    readonly running: number;
    /** Phases that wait for a slot, and for nothing else. */
    readonly waiting: number;
    readonly longestWaitSeconds: number;
  }[];
  /** The `iss` of identity tokens. */
  readonly issuer: string;
  /** By setting, as the process that answers has them. */
  readonly limits: { readonly [key: string]: number };
};

export interface Operations {
  /** Whether the process is alive */
  readonly health: {
    readonly input: unknown;
    readonly reply: {
      readonly status: "ok";
    };
  };
  /** Whether the database and the queue answer */
  readonly readiness: {
    readonly input: unknown;
    readonly reply: {
      readonly status: "ok";
    };
  };
  /** Metrics for Prometheus */
  readonly getMetrics: {
    readonly input: unknown;
    readonly reply: string;
  };
  /** Describe the issuer of identity tokens */
  readonly getIssuer: {
    readonly input: unknown;
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** List the public keys of identity tokens */
  readonly listSigningKeys: {
    readonly input: unknown;
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** Trade a CI job's identity token for a token */
  readonly exchangeToken: {
    readonly input: {
      readonly body: {
        /** The CI job's identity token. */
        readonly token: string;
        /** A random secret of the job's. If the first exchange had one, more exchanges with that key are allowed. */
        readonly renewalKey?: string;
      };
    };
    readonly reply: {
      readonly token: string;
      readonly expiresAt: string;
    };
  };
  /** List workspaces by name */
  readonly listWorkspaces: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Workspace[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Create or update a workspace */
  readonly putWorkspace: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body?: {
        readonly description?: string;
        /** The value of `terraform.workspace`. */
        readonly terraformWorkspace?: string;
        /** Whose meaning holds where OpenTofu and Terraform conflict. */
        readonly dialect?: "opentofu" | "terraform";
        readonly shareOutputsWith?: readonly string[];
        /** The clouds for which each plan and apply gets an identity token. It is replaced as a whole; `{}` is none. */
        readonly identity?: {
          readonly aws?: {
            /** A role, as in arn:aws:iam::123456789012:role/NAME. */
            readonly roleArn: string;
            /** A role, as in arn:aws:iam::123456789012:role/NAME. */
            readonly applyRoleArn?: string;
            /** Up to 256 ASCII characters without spaces. */
            readonly audience?: string;
          };
          readonly google?: {
            /** projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME. */
            readonly provider: string;
            /** A service account's address. */
            readonly serviceAccount?: string;
            /** A service account's address. */
            readonly applyServiceAccount?: string;
            /** Up to 256 ASCII characters without spaces. */
            readonly audience?: string;
          };
          readonly azure?: {
            /** Up to 256 ASCII characters without spaces. */
            readonly tenantId: string;
            /** Up to 256 ASCII characters without spaces. */
            readonly clientId: string;
            /** Up to 256 ASCII characters without spaces. */
            readonly applyClientId?: string;
            /** Up to 256 ASCII characters without spaces. */
            readonly audience?: string;
          };
          readonly other?: {
            /** Up to 256 ASCII characters without spaces. */
            readonly audience: string;
          };
        };
        /** Where a stock CLI with a `cloud` block runs its plans and applies. */
        readonly executionMode?: "remote" | "local";
        /** The root module's path in its repository, relative and without `.` or `..`. A plan of another directory is held, and a CLI with a `cloud` block uploads the whole repository. */
        readonly workingDirectory?: string;
        /** The time between drift checks; 0 for none. */
        readonly driftCheckSeconds?: number;
        /** Queues a plan when outputs that the workspace reads have changed. */
        readonly runTriggers?: boolean;
        /** The state that the workspace took over. Its readers get this workspace's outputs. To set or clear it needs `admin` for "*". */
        readonly replaces?: {
          readonly backend:
            | "azurerm"
            | "cloud"
            | "consul"
            | "cos"
            | "gcs"
            | "http"
            | "kubernetes"
            | "local"
            | "oci"
            | "oss"
            | "pg"
            | "remote"
            | "s3";
          /** The backend's settings. Only those that name the state are kept, and no credentials. */
          readonly config: { readonly [key: string]: JsonValue };
          /** The CLI workspace; by default `terraformWorkspace`. */
          readonly workspace?: string;
        } | null;
        /** The name of the pool whose agents run its phases; null for the service's own workers. */
        readonly pool?: string | null;
        /** The name of the pool for applies and for tests that may create objects; null for `pool`. */
        readonly applyPool?: string | null;
      };
    };
    readonly reply: Workspace;
  };
  /** Read a workspace */
  readonly getWorkspace: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: WorkspaceDetails;
  };
  /** Delete a workspace whose state holds no resources */
  readonly deleteWorkspace: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** Drops the record of what tests left. */
        readonly forgetTestObjects?: boolean;
        /** Deletes it although others read its outputs. */
        readonly force?: boolean;
      };
    };
    readonly reply: undefined;
  };
  /** Hold back runs and changes of the state */
  readonly lockWorkspace: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
      };
      readonly body?: {
        readonly reason?: string;
      };
    };
    readonly reply: Lock;
  };
  /** Release the lock */
  readonly unlockWorkspace: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
        readonly force?: boolean;
      };
    };
    readonly reply: undefined;
  };
  /** Upload a configuration */
  readonly uploadBundle: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly file: Blob | string;
    };
    readonly reply: Bundle;
  };
  /** List variables by key */
  readonly listWorkspaceVariables: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: {
      readonly items: readonly Variable[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Set a variable */
  readonly putWorkspaceVariable: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore. */
        readonly key: string;
      };
      readonly body: {
        /** Any JSON value but null. A string if `hcl` is set or the kind is `env`. */
        readonly value: JsonValue;
        readonly kind?: "input" | "env";
        /** The value is an expression. */
        readonly hcl?: boolean;
        readonly sensitive?: boolean;
        /** Withheld from plans, and masked. */
        readonly applyOnly?: boolean;
        readonly description?: string;
      };
    };
    readonly reply: Variable;
  };
  /** Read a variable */
  readonly getWorkspaceVariable: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore. */
        readonly key: string;
      };
      readonly query?: {
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: Variable;
  };
  /** Delete a variable */
  readonly deleteWorkspaceVariable: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore. */
        readonly key: string;
      };
    };
    readonly reply: undefined;
  };
  /** List variable sets by name */
  readonly listVariableSets: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly VariableSet[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Create a variable set, or choose the workspaces that use it */
  readonly putVariableSet: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body?: {
        readonly workspaces?: readonly string[];
      };
    };
    readonly reply: VariableSet;
  };
  /** Read a variable set */
  readonly getVariableSet: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: VariableSet;
  };
  /** Delete a variable set */
  readonly deleteVariableSet: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: undefined;
  };
  /** List variables by key */
  readonly listSetVariables: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: {
      readonly items: readonly Variable[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Set a variable */
  readonly putSetVariable: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore. */
        readonly key: string;
      };
      readonly body: {
        /** Any JSON value but null. A string if `hcl` is set or the kind is `env`. */
        readonly value: JsonValue;
        readonly kind?: "input" | "env";
        /** The value is an expression. */
        readonly hcl?: boolean;
        readonly sensitive?: boolean;
        /** Withheld from plans, and masked. */
        readonly applyOnly?: boolean;
        readonly description?: string;
      };
    };
    readonly reply: Variable;
  };
  /** Read a variable */
  readonly getSetVariable: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore. */
        readonly key: string;
      };
      readonly query?: {
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: Variable;
  };
  /** Delete a variable */
  readonly deleteSetVariable: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore. */
        readonly key: string;
      };
    };
    readonly reply: undefined;
  };
  /** Start a run */
  readonly createRun: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly headers?: {
        /** A repeat of the request with the same key starts nothing new. */
        readonly "idempotency-key"?: string;
      };
      readonly body?: {
        /** A bundle's id. By default the one last applied. */
        readonly bundle?: string;
        readonly operation?: "validate" | "plan" | "test";
        readonly mode?: "normal" | "destroy" | "refresh-only";
        /** Where the bundle's top lies in its repository, for the gate `other-root`. */
        readonly bundlePath?: string;
        /** Text without NUL characters. */
        readonly directory?: string;
        /** Whose meaning holds where OpenTofu and Terraform conflict. */
        readonly dialect?: "opentofu" | "terraform";
        /** Relative to `directory`. By default the last applied run's. */
        readonly varFiles?: readonly string[];
        /** Name to JSON value. Null means not set. */
        readonly variables?: { readonly [key: string]: JsonValue };
        /** Name to text, read like `-var NAME=TEXT`. Wins over `variables`. */
        readonly textVariables?: { readonly [key: string]: string };
        /** For providers and provisioners. Never returned. */
        readonly env?: { readonly [key: string]: string };
        /** Root provider configuration (`aws`, `aws.alias`) to the arguments that it leaves out. */
        readonly providerInputs?: { readonly [key: string]: { readonly [key: string]: JsonValue } };
        readonly targets?: readonly string[];
        readonly excludes?: readonly string[];
        readonly replace?: readonly string[];
        /** Actions to invoke. The run changes no object, and its `mode` becomes `refresh-only`. */
        readonly invoke?: readonly string[];
        /** Whether to read the remote objects first. `minimal` reads only those that would change. */
        readonly refresh?: true | false | "minimal";
        /** Provider operations at once. Without it they are 10, and a plan's reads widen by themselves up to 64. */
        readonly parallelism?: number;
        /** For a test: the files to run, relative to `directory`. */
        readonly filter?: readonly string[];
        /** For a test or a validation, relative to `directory`. By default `tests`. */
        readonly testDirectory?: string;
        /** For a validation: does not read the test files. */
        readonly noTests?: boolean;
        /** Takes the newest provider versions that match. */
        readonly upgrade?: boolean;
        /** With the mode `destroy`: forgets every object and deletes none. */
        readonly forget?: boolean;
        /** Needs `apply`. */
        readonly autoApply?: boolean;
        /** The plan waits for a request, even if the rules of its deployment would approve it. */
        readonly hold?: boolean;
        /** A plan that waits for no other run and is never applied. */
        readonly speculative?: boolean;
        /** Writes blocks for imports that have none, or for what a query finds. The run is speculative. */
        readonly generateConfig?: boolean;
        /** Runs the `list` blocks instead of planning. The run is speculative. */
        readonly query?: boolean;
        /** Leaves what cannot be planned yet to a later round. A stack always does. */
        readonly defer?: boolean;
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly message?: string;
        readonly labels?: { readonly [key: string]: string };
      };
      readonly form?: {
        readonly bundle: Blob;
        readonly options?: {
          /** A bundle's id. By default the one last applied. */
          readonly bundle?: string;
          readonly operation?: "validate" | "plan" | "test";
          readonly mode?: "normal" | "destroy" | "refresh-only";
          /** Where the bundle's top lies in its repository, for the gate `other-root`. */
          readonly bundlePath?: string;
          /** Text without NUL characters. */
          readonly directory?: string;
          /** Whose meaning holds where OpenTofu and Terraform conflict. */
          readonly dialect?: "opentofu" | "terraform";
          /** Relative to `directory`. By default the last applied run's. */
          readonly varFiles?: readonly string[];
          /** Name to JSON value. Null means not set. */
          readonly variables?: { readonly [key: string]: JsonValue };
          /** Name to text, read like `-var NAME=TEXT`. Wins over `variables`. */
          readonly textVariables?: { readonly [key: string]: string };
          /** For providers and provisioners. Never returned. */
          readonly env?: { readonly [key: string]: string };
          /** Root provider configuration (`aws`, `aws.alias`) to the arguments that it leaves out. */
          readonly providerInputs?: { readonly [key: string]: { readonly [key: string]: JsonValue } };
          readonly targets?: readonly string[];
          readonly excludes?: readonly string[];
          readonly replace?: readonly string[];
          /** Actions to invoke. The run changes no object, and its `mode` becomes `refresh-only`. */
          readonly invoke?: readonly string[];
          /** Whether to read the remote objects first. `minimal` reads only those that would change. */
          readonly refresh?: true | false | "minimal";
          /** Provider operations at once. Without it they are 10, and a plan's reads widen by themselves up to 64. */
          readonly parallelism?: number;
          /** For a test: the files to run, relative to `directory`. */
          readonly filter?: readonly string[];
          /** For a test or a validation, relative to `directory`. By default `tests`. */
          readonly testDirectory?: string;
          /** For a validation: does not read the test files. */
          readonly noTests?: boolean;
          /** Takes the newest provider versions that match. */
          readonly upgrade?: boolean;
          /** With the mode `destroy`: forgets every object and deletes none. */
          readonly forget?: boolean;
          /** Needs `apply`. */
          readonly autoApply?: boolean;
          /** The plan waits for a request, even if the rules of its deployment would approve it. */
          readonly hold?: boolean;
          /** A plan that waits for no other run and is never applied. */
          readonly speculative?: boolean;
          /** Writes blocks for imports that have none, or for what a query finds. The run is speculative. */
          readonly generateConfig?: boolean;
          /** Runs the `list` blocks instead of planning. The run is speculative. */
          readonly query?: boolean;
          /** Leaves what cannot be planned yet to a later round. A stack always does. */
          readonly defer?: boolean;
          /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
          readonly deployment?: string;
          readonly message?: string;
          readonly labels?: { readonly [key: string]: string };
        };
      };
    };
    readonly reply: Run;
  };
  /** List a workspace's runs, newest first */
  readonly listWorkspaceRuns: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
        readonly status?:
          | "queued"
          | "validating"
          | "validated"
          | "planning"
          | "planned"
          | "apply_queued"
          | "applying"
          | "applied"
          | "testing"
          | "tests_passed"
          | "tests_failed"
          | "failed"
          | "canceled"
          | "discarded"
          | "stale"
          | "interrupted";
        /** Lists only the plans with changes that wait at `planned`, whoever may approve them. */
        readonly awaitingApproval?: boolean;
        /** True lists only drift checks, and false leaves them out. */
        readonly driftCheck?: boolean;
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Run[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** List runs, newest first */
  readonly listRuns: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
        readonly status?:
          | "queued"
          | "validating"
          | "validated"
          | "planning"
          | "planned"
          | "apply_queued"
          | "applying"
          | "applied"
          | "testing"
          | "tests_passed"
          | "tests_failed"
          | "failed"
          | "canceled"
          | "discarded"
          | "stale"
          | "interrupted";
        /** Lists only the plans with changes that wait at `planned`, whoever may approve them. */
        readonly awaitingApproval?: boolean;
        /** True lists only drift checks, and false leaves them out. */
        readonly driftCheck?: boolean;
        /** Lists only the plans with changes that the caller can move on, by an approval or an override. */
        readonly awaitingMe?: boolean;
      };
    };
    readonly reply: {
      readonly items: readonly Run[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read a run, or wait for it */
  readonly getRun: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
    };
    readonly reply: Run;
  };
  /** Read the plan */
  readonly getPlan: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        readonly format?: "json" | "text" | "markdown" | "config" | "query";
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** List the plan's changes for people, destructive ones first */
  readonly listChanges: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        readonly action?:
          | "delete"
          | "replace"
          | "forget"
          | "update"
          | "create"
          | "invoke"
          | "import"
          | "move"
          | "read"
          | "output"
          | "defer"
          | "drift";
        /** Text in the address, in any letter case. */
        readonly search?: string;
        /** False leaves out the lines of each diff. */
        readonly diff?: boolean;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
        readonly limit?: number;
        /** How many matching entries to pass over. */
        readonly after?: string;
        /** Nothing matches before the apply has started. */
        readonly outcome?: "partly" | "in_doubt" | "tainted" | "failed" | "done" | "not_started";
      };
    };
    readonly reply: Changes;
  };
  /** Read the execution graph, with the apply's progress */
  readonly getGraph: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
    };
    readonly reply: Graph;
  };
  /** Read what an approver must know: the source's diff, commands, inputs, providers and modules */
  readonly getReview: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** By default, whether the reader has `secrets`. False masks for any reader. */
        readonly reveal?: boolean;
        /** False leaves out the files' diffs. */
        readonly diff?: boolean;
        /** Only this file, as `files` names it. */
        readonly path?: string;
      };
    };
    readonly reply: Review;
  };
  /** Say what a run waits for */
  readonly getWaiting: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
    };
    readonly reply: Waiting;
  };
  /** Plan a run's configuration again */
  readonly rerun: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly headers?: {
        /** A repeat of the request with the same key starts nothing new. */
        readonly "idempotency-key"?: string;
      };
      readonly body?: {
        /** Name to JSON value. Null means not set. */
        readonly variables?: { readonly [key: string]: JsonValue };
        /** Name to text, read like `-var NAME=TEXT`. Wins over `variables`. */
        readonly textVariables?: { readonly [key: string]: string };
        /** For providers and provisioners. Never returned. */
        readonly env?: { readonly [key: string]: string };
        /** Root provider configuration (`aws`, `aws.alias`) to the arguments that it leaves out. */
        readonly providerInputs?: { readonly [key: string]: { readonly [key: string]: JsonValue } };
        /** By default as the run was, unless it was a drift check. */
        readonly speculative?: boolean;
        readonly message?: string;
      };
    };
    readonly reply: Run;
  };
  /** Read what the providers logged under TF_LOG */
  readonly getProviderLog: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
    };
    readonly reply: string;
  };
  /** Plan or apply several workspaces from one bundle, upstream first */
  readonly createChangeset: {
    readonly input: {
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly headers?: {
        /** A repeat of the request with the same key starts nothing new. */
        readonly "idempotency-key"?: string;
      };
      readonly form?: {
        readonly bundle: Blob;
        readonly options?: {
          /** `plan` makes previews, which are never applied. */
          readonly operation?: "plan" | "apply";
          /** All the roots of the repository. */
          readonly workspaces: readonly {
            /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
            readonly name: string;
            /** Text without NUL characters. */
            readonly directory: string;
            /** Relative to `directory`. */
            readonly varFiles?: readonly string[];
            /** It is planned only if it reads outputs that another workspace here would change. */
            readonly onlyAsReader?: boolean;
            /** Why it was chosen. */
            readonly reasons?: readonly string[];
            /** Files and directories of the bundle that the root uses, with `*` for any characters. The service adds its modules and variable files. An apply waits if one has changed since the review. Without this field, nearly every file counts. */
            readonly paths?: readonly string[];
          }[];
          /** For an apply: the preview that must cover each plan, or else the plan waits. */
          readonly reviewed?: string;
          /** As its author says. A new preview cancels the unfinished ones of the pull request's other commits. */
          readonly pullRequest?: {
            /** Such as `github.com/acme/infra`. */
            readonly repository: string;
            readonly number: number;
            /** A commit's hash in lower case. */
            readonly commit: string;
            /** An HTTP URL. */
            readonly url?: string;
          };
          /** Name to JSON value. Null means not set. */
          readonly variables?: { readonly [key: string]: JsonValue };
          /** Name to text, read like `-var NAME=TEXT`. Wins over `variables`. */
          readonly textVariables?: { readonly [key: string]: string };
          /** For providers and provisioners. Never returned. */
          readonly env?: { readonly [key: string]: string };
          /** Where the bundle's top lies in its repository, for the gate `other-root`. */
          readonly bundlePath?: string;
          /** Whether to read the remote objects first. `minimal` reads only those that would change. */
          readonly refresh?: true | false | "minimal";
          /** Provider operations at once. Without it they are 10, and a plan's reads widen by themselves up to 64. */
          readonly parallelism?: number;
          readonly message?: string;
          readonly labels?: { readonly [key: string]: string };
        };
      };
    };
    readonly reply: Changeset;
  };
  /** List changesets, newest first */
  readonly listChangesets: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly workspace?: string;
        /** Such as `github.com/acme/infra`. */
        readonly repository?: string;
        readonly pullRequest?: number;
        /** A commit's hash in lower case. */
        readonly commit?: string;
      };
    };
    readonly reply: {
      readonly items: readonly ChangesetSummary[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read a changeset */
  readonly getChangeset: {
    readonly input: {
      readonly params: {
        readonly changesetId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
    };
    readonly reply: Changeset;
  };
  /** Approve a changeset's plans */
  readonly approveChangeset: {
    readonly input: {
      readonly params: {
        readonly changesetId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly body?: {
        /** The runs that were read. By default all that can be. */
        readonly runs?: readonly string[];
      };
    };
    readonly reply: Changeset;
  };
  /** Stop a changeset and its runs */
  readonly cancelChangeset: {
    readonly input: {
      readonly params: {
        readonly changesetId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: Changeset;
  };
  /** Go on with an apply that failed or was canceled */
  readonly resumeChangeset: {
    readonly input: {
      readonly params: {
        readonly changesetId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly body?: {
        /** Name to JSON value. Null means not set. */
        readonly variables?: { readonly [key: string]: JsonValue };
        /** Name to text, read like `-var NAME=TEXT`. Wins over `variables`. */
        readonly textVariables?: { readonly [key: string]: string };
        /** For providers and provisioners. Never returned. */
        readonly env?: { readonly [key: string]: string };
      };
    };
    readonly reply: Changeset;
  };
  /** List the plan's outside checks, with their outcomes */
  readonly listChecks: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
    };
    readonly reply: {
      readonly items: readonly Check[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Ask a failed outside check again */
  readonly recheckRun: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly body: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly gate: string;
      };
    };
    readonly reply: Run;
  };
  /** Evaluate an expression against the state */
  readonly evaluateInState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
      readonly body: {
        readonly expression: string;
      };
    };
    readonly reply: Evaluated;
  };
  /** Evaluate an expression against a saved plan */
  readonly evaluateInPlan: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
      readonly body: {
        readonly expression: string;
      };
    };
    readonly reply: Evaluated;
  };
  /** Follow a planned change or value back to its causes */
  readonly explainChange: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
      readonly body: {
        /** A resource, one of its instances or `output.NAME`, and after it the way to a value, if any. */
        readonly address: string;
      };
    };
    readonly reply: Chain;
  };
  /** Approve the saved plan */
  readonly applyRun: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly body?: {
        /** Name to JSON value. Null means not set. */
        readonly variables?: { readonly [key: string]: JsonValue };
        /** Name to text, read like `-var NAME=TEXT`. Wins over `variables`. */
        readonly textVariables?: { readonly [key: string]: string };
        /** For providers and provisioners. Never returned. */
        readonly env?: { readonly [key: string]: string };
        /** Root provider configuration (`aws`, `aws.alias`) to the arguments that it leaves out. */
        readonly providerInputs?: { readonly [key: string]: { readonly [key: string]: JsonValue } };
      };
    };
    readonly reply: Run;
  };
  /** Excuse the failure of an overridable rule */
  readonly overrideGate: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly body: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly gate: string;
        /** Why the plan may go past the gate. It is shown with the run, and kept in the audit log. */
        readonly reason: string;
        /** The verdict's message as it was read. If it has changed, the override is refused. */
        readonly message?: string;
      };
    };
    readonly reply: Run;
  };
  /** Drop a run that no worker has */
  readonly discardRun: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: Run;
  };
  /** Stop a run */
  readonly cancelRun: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly body?: {
        readonly force?: boolean;
      };
    };
    readonly reply: Run;
  };
  /** Read or follow a run's events */
  readonly listEvents: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        /** The last `seq` seen. */
        readonly after?: number;
        readonly limit?: number;
      };
      readonly headers?: {
        /** The `next` of the page before. */
        readonly "last-event-id"?: string;
      };
    };
    readonly reply: {
      readonly items: readonly {
        readonly seq: number;
        readonly time: string;
        readonly type: string;
        readonly address: string;
        readonly action?: string;
        readonly message: string;
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read a test's results */
  readonly getTestResults: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query?: {
        readonly format?: "json" | "junit";
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** Read the objects that a test left, as a state */
  readonly getTestState: {
    readonly input: {
      readonly params: {
        readonly runId: string;
      };
      readonly query: {
        readonly file: string;
        readonly module?: string;
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** Export the state */
  readonly exportState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly version?: number;
        /** With `deployment`: a component instance's address. */
        readonly component?: string;
        /** The host to write for providers of the public registries. */
        readonly registry?: "registry.terraform.io" | "registry.opentofu.org";
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** Import a state */
  readonly importState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
        /** With `deployment`: a component instance's address. */
        readonly component?: string;
        readonly force?: boolean;
      };
      readonly headers?: {
        /** Opens a state that OpenTofu has encrypted with `pbkdf2`. Never stored or logged. */
        readonly "state-passphrase"?: string;
      };
      readonly file: Blob | string;
    };
    readonly reply: StateVersion;
  };
  /** Read the state, masked */
  readonly getSnapshot: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly version?: number;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** Read the outputs */
  readonly getOutputs: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly version?: number;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** List the state's versions, newest first */
  readonly listStateVersions: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly StateVersion[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read one entry of the history */
  readonly getStateVersion: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        readonly version: number;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
      };
    };
    readonly reply: StateVersion;
  };
  /** Compare two versions */
  readonly getStateDiff: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        readonly version: number;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** By default the version before; 0 is the empty state. */
        readonly from?: number;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** List the differences of two versions for people, as a plan's changes are */
  readonly listStateChanges: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        readonly version: number;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** By default the version before; 0 is the empty state. */
        readonly from?: number;
        readonly action?:
          | "delete"
          | "replace"
          | "forget"
          | "update"
          | "create"
          | "invoke"
          | "import"
          | "move"
          | "read"
          | "output"
          | "defer"
          | "drift";
        /** Text in the address, in any letter case. */
        readonly search?: string;
        /** False leaves out the lines of each diff. */
        readonly diff?: boolean;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
        readonly limit?: number;
        /** How many matching entries to pass over. */
        readonly after?: string;
      };
    };
    readonly reply: Changes;
  };
  /** Search all workspaces for instances */
  readonly searchResources: {
    readonly input: {
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
        /** Text without NUL characters. */
        readonly type?: string;
        /** A module instance's address; empty for the root module. */
        readonly module?: string;
        /** A source address, or its last one or two parts. */
        readonly provider?: string;
        readonly id?: string;
        /** Text in the address, in any letter case, or a whole id. */
        readonly search?: string;
      };
    };
    readonly reply: {
      readonly items: readonly {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly workspace: string;
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly address: string;
        readonly deposed: string | null;
        readonly module: string;
        readonly mode: string;
        readonly type: string;
        readonly name: string;
        readonly provider: string;
        /** Null if the object has none, or a sensitive one. */
        readonly id: string | null;
        readonly tainted: boolean;
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** List a workspace's instances */
  readonly listResources: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
        /** Text without NUL characters. */
        readonly type?: string;
        /** A module instance's address; empty for the root module. */
        readonly module?: string;
        /** A source address, or its last one or two parts. */
        readonly provider?: string;
        readonly id?: string;
        /** Text in the address, in any letter case, or a whole id. */
        readonly search?: string;
      };
    };
    readonly reply: {
      readonly items: readonly {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly workspace: string;
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly address: string;
        readonly deposed: string | null;
        readonly module: string;
        readonly mode: string;
        readonly type: string;
        readonly name: string;
        readonly provider: string;
        /** Null if the object has none, or a sensitive one. */
        readonly id: string | null;
        readonly tainted: boolean;
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read one object, masked, also after it has left the state */
  readonly getObject: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** An instance's address, with its keys. */
        readonly address: string;
        /** The key of one of its deposed objects. */
        readonly deposed?: string;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: StateObject;
  };
  /** List the versions that changed an object, newest first */
  readonly listObjectHistory: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** An instance's address, with its keys. */
        readonly address: string;
        /** The key of one of its deposed objects. */
        readonly deposed?: string;
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
        /** False leaves out the lines of each diff. */
        readonly diff?: boolean;
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: {
      readonly items: readonly {
        readonly action: "added" | "changed" | "replaced" | "moved" | "deposed" | "removed";
        readonly stateVersion: StateVersion;
        /** Where the object was after this version, or before it if it was removed. */
        readonly address: string;
        readonly deposed: string | null;
        readonly movedFrom: string | null;
        readonly tainted: boolean;
        /** The paths of the attributes that changed. */
        readonly attributes: readonly string[];
        /** What else changed, by its name in a state file, such as `status`. */
        readonly metadata: readonly string[];
        /** The diff. Empty with `diff=false`. */
        readonly lines: readonly {
          readonly kind: "add" | "remove" | "change" | "same" | "note";
          /** Indented, without a symbol. */
          readonly text: string;
          /** Where a string of several lines begins: its two sides, exactly. */
          readonly texts?: {
            readonly before?: string;
            readonly after?: string;
          };
        }[];
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** List what an object depends on */
  readonly listObjectDependencies: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** An instance's address, with its keys. */
        readonly address: string;
        /** The key of one of its deposed objects. */
        readonly deposed?: string;
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
      };
    };
    readonly reply: Relations;
  };
  /** List what depends on an object */
  readonly listObjectDependents: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** An instance's address, with its keys. */
        readonly address: string;
        /** The key of one of its deposed objects. */
        readonly deposed?: string;
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
      };
    };
    readonly reply: Relations;
  };
  /** Make an earlier version's content current */
  readonly rollBackState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
      };
      readonly body: {
        readonly version: number;
      };
    };
    readonly reply: StateVersion;
  };
  /** Rename a module, resource or instance */
  readonly moveInState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
      };
      readonly body: {
        readonly from: string;
        readonly to: string;
      };
    };
    readonly reply: StateVersion;
  };
  /** Forget modules, resources or instances */
  readonly removeInState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
      };
      readonly body?: {
        readonly address?: string;
        readonly addresses?: readonly string[];
      };
    };
    readonly reply: StateVersion;
  };
  /** Have the next plan replace an instance */
  readonly taintInState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
      };
      readonly body: {
        readonly address: string;
      };
    };
    readonly reply: StateVersion;
  };
  /** Take back a taint */
  readonly untaintInState: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
      };
      readonly body: {
        readonly address: string;
      };
    };
    readonly reply: StateVersion;
  };
  /** List the operations whose outcome is unknown */
  readonly listDoubts: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
        readonly resolved?: boolean;
      };
    };
    readonly reply: {
      readonly items: readonly Doubt[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Say that the state is right as it is */
  readonly dismissDoubt: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** The `id` of a doubt. */
        readonly doubtId: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: Doubt;
  };
  /** Put a late result into the state, or name the object that a create made */
  readonly adoptDoubt: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        /** The `id` of a doubt. */
        readonly doubtId: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Needed while the workspace is locked. */
        readonly lockId?: string;
      };
      readonly body?: {
        /** As the `id` of an import block. The next plan imports it. */
        readonly id?: string;
      };
    };
    readonly reply: StateVersion | Doubt;
  };
  /** List a stack's deployments, each with its status */
  readonly listDeployments: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
        /** Also those that have been planned, but have no state yet. */
        readonly all?: boolean;
      };
    };
    readonly reply: {
      readonly items: readonly {
        readonly name: string;
        readonly stateVersion: number | null;
        /** A UUID in lower case. */
        readonly lastAppliedRun: string | null;
        /** Source address to the version that is kept. */
        readonly providers: { readonly [key: string]: string };
        /** The lock. */
        readonly lock: {
          /** A UUID in lower case. */
          readonly id: string;
          readonly reason: string;
          readonly lockedBy: string;
          readonly lockedAt: string;
        } | null;
        /** From the plans that could be applied, and null before the first. A stack has the worst of its deployments, which is the first in this list. */
        readonly status:
          | "failed"
          | "interrupted"
          | "canceled"
          | "applying"
          | "apply_queued"
          | "planning"
          | "queued"
          | "needs_approval"
          | "drifted"
          | "planned"
          | "applied"
          | "no_changes";
        /** The run that `status` comes from. */
        readonly statusRun: {
          /** A UUID in lower case. */
          readonly id: string;
          readonly status:
            | "queued"
            | "validating"
            | "validated"
            | "planning"
            | "planned"
            | "apply_queued"
            | "applying"
            | "applied"
            | "testing"
            | "tests_passed"
            | "tests_failed"
            | "failed"
            | "canceled"
            | "discarded"
            | "stale"
            | "interrupted";
          /** The plan waits, and a gate keeps it from being applied automatically. */
          readonly held: boolean;
          readonly hasChanges: boolean;
          readonly summary: {
            readonly add: number;
            readonly change: number;
            readonly destroy: number;
            readonly import: number;
            readonly move: number;
            readonly forget: number;
            readonly defer: number;
            /** How many times actions are invoked. Absent if none is. */
            readonly invoke?: number;
          };
          /** How far the apply got, in operations. Absent before it starts, and for old runs. */
          readonly result?: {
            readonly done: number;
            /** With those that failed a condition, or left their object tainted. */
            readonly failed: number;
            readonly inDoubt: number;
            readonly notStarted: number;
            /** Only while the apply runs. */
            readonly running?: number;
          };
          /** What `result.done` is made of. */
          readonly doneByAction?: {
            readonly create: number;
            readonly update: number;
            readonly delete: number;
            readonly forget: number;
            readonly read: number;
            readonly invoke: number;
          };
          readonly operation: "validate" | "plan" | "test";
          readonly mode: "normal" | "destroy" | "refresh-only";
          readonly speculative: boolean;
          readonly deployment: string | null;
          readonly message: string;
          readonly createdBy: string;
          readonly createdAt: string;
          readonly updatedAt: string;
        } | null;
        /** The newest run that is no drift check. */
        readonly latestRun: {
          /** A UUID in lower case. */
          readonly id: string;
          readonly status:
            | "queued"
            | "validating"
            | "validated"
            | "planning"
            | "planned"
            | "apply_queued"
            | "applying"
            | "applied"
            | "testing"
            | "tests_passed"
            | "tests_failed"
            | "failed"
            | "canceled"
            | "discarded"
            | "stale"
            | "interrupted";
          /** The plan waits, and a gate keeps it from being applied automatically. */
          readonly held: boolean;
          readonly hasChanges: boolean;
          readonly summary: {
            readonly add: number;
            readonly change: number;
            readonly destroy: number;
            readonly import: number;
            readonly move: number;
            readonly forget: number;
            readonly defer: number;
            /** How many times actions are invoked. Absent if none is. */
            readonly invoke?: number;
          };
          /** How far the apply got, in operations. Absent before it starts, and for old runs. */
          readonly result?: {
            readonly done: number;
            /** With those that failed a condition, or left their object tainted. */
            readonly failed: number;
            readonly inDoubt: number;
            readonly notStarted: number;
            /** Only while the apply runs. */
            readonly running?: number;
          };
          /** What `result.done` is made of. */
          readonly doneByAction?: {
            readonly create: number;
            readonly update: number;
            readonly delete: number;
            readonly forget: number;
            readonly read: number;
            readonly invoke: number;
          };
          readonly operation: "validate" | "plan" | "test";
          readonly mode: "normal" | "destroy" | "refresh-only";
          readonly speculative: boolean;
          readonly deployment: string | null;
          readonly message: string;
          readonly createdBy: string;
          readonly createdAt: string;
          readonly updatedAt: string;
        } | null;
        /** The newest plan with changes that can be approved. */
        readonly awaitingApproval: {
          /** A UUID in lower case. */
          readonly id: string;
          readonly status:
            | "queued"
            | "validating"
            | "validated"
            | "planning"
            | "planned"
            | "apply_queued"
            | "applying"
            | "applied"
            | "testing"
            | "tests_passed"
            | "tests_failed"
            | "failed"
            | "canceled"
            | "discarded"
            | "stale"
            | "interrupted";
          /** The plan waits, and a gate keeps it from being applied automatically. */
          readonly held: boolean;
          readonly hasChanges: boolean;
          readonly summary: {
            readonly add: number;
            readonly change: number;
            readonly destroy: number;
            readonly import: number;
            readonly move: number;
            readonly forget: number;
            readonly defer: number;
            /** How many times actions are invoked. Absent if none is. */
            readonly invoke?: number;
          };
          /** How far the apply got, in operations. Absent before it starts, and for old runs. */
          readonly result?: {
            readonly done: number;
            /** With those that failed a condition, or left their object tainted. */
            readonly failed: number;
            readonly inDoubt: number;
            readonly notStarted: number;
            /** Only while the apply runs. */
            readonly running?: number;
          };
          /** What `result.done` is made of. */
          readonly doneByAction?: {
            readonly create: number;
            readonly update: number;
            readonly delete: number;
            readonly forget: number;
            readonly read: number;
            readonly invoke: number;
          };
          readonly operation: "validate" | "plan" | "test";
          readonly mode: "normal" | "destroy" | "refresh-only";
          readonly speculative: boolean;
          readonly deployment: string | null;
          readonly message: string;
          readonly createdBy: string;
          readonly createdAt: string;
          readonly updatedAt: string;
        } | null;
        /** The instances that `/resources` lists. */
        readonly resources: number;
        /** Unresolved operations in doubt. */
        readonly openDoubts: number;
        /** Those of `openDoubts` that have been adopted by id, and wait for an apply to import the object. */
        readonly adoptedDoubts: number;
        /** The last drift check since the last apply. */
        readonly drift: {
          readonly status: "drifted" | "failed" | "clean";
          readonly checkedAt: string;
          /** A UUID in lower case. */
          readonly run: string;
          readonly deployment: string | null;
          /** What an apply would do to undo the drift. */
          readonly summary: {
            readonly add: number;
            readonly change: number;
            readonly destroy: number;
            readonly import: number;
            readonly move: number;
            readonly forget: number;
            readonly defer: number;
            /** How many times actions are invoked. Absent if none is. */
            readonly invoke?: number;
          };
        } | null;
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read what a stack offers to other stacks */
  readonly getPublishedOutputs: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** Shows sensitive values. Needs `secrets`. */
        readonly reveal?: boolean;
      };
    };
    readonly reply: { readonly [key: string]: JsonValue };
  };
  /** List the last drift check of the workspace, or of each deployment */
  readonly listDrift: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly {
        readonly status: "drifted" | "failed" | "clean";
        readonly checkedAt: string;
        /** A UUID in lower case. */
        readonly run: string;
        readonly deployment: string | null;
        /** What an apply would do to undo the drift. */
        readonly summary: {
          readonly add: number;
          readonly change: number;
          readonly destroy: number;
          readonly import: number;
          readonly move: number;
          readonly forget: number;
          readonly defer: number;
          /** How many times actions are invoked. Absent if none is. */
          readonly invoke?: number;
        };
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Check for drift now */
  readonly checkDrift: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly query?: {
        /** The name of a stack's deployment: up to 90 letters, digits, hyphens and underscores. */
        readonly deployment?: string;
        /** Replies once the run is settled, or after this many seconds. */
        readonly wait?: number;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: Run;
  };
  /** Create a webhook */
  readonly createWebhook: {
    readonly input: {
      readonly body: {
        /** On a host that `PLINTH_WEBHOOK_HOSTS` allows. */
        readonly url: string;
        /** `event`, the default, sends the event. `slack` sends a message. */
        readonly format?: "event" | "slack";
        readonly description?: string;
        readonly events?: readonly (
          | "run.planned"
          | "run.needs_approval"
          | "run.gate_failed"
          | "run.applied"
          | "run.failed"
          | "run.interrupted"
          | "run.canceled"
          | "run.discarded"
          | "run.stale"
          | "run.validated"
          | "run.tests_passed"
          | "run.tests_failed"
          | "state.version_created"
          | "drift.detected"
          | "drift.clean"
          | "drift.failed"
        )[];
        readonly workspaces?: readonly string[];
        readonly enabled?: boolean;
      };
    };
    readonly reply: NewWebhook;
  };
  /** List webhooks, oldest first */
  readonly listWebhooks: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Webhook[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read a webhook */
  readonly getWebhook: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
      };
    };
    readonly reply: Webhook;
  };
  /** Change a webhook */
  readonly updateWebhook: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
      };
      readonly body?: {
        /** On a host that `PLINTH_WEBHOOK_HOSTS` allows. */
        readonly url?: string;
        /** `event`, the default, sends the event. `slack` sends a message. */
        readonly format?: "event" | "slack";
        readonly description?: string;
        readonly events?: readonly (
          | "run.planned"
          | "run.needs_approval"
          | "run.gate_failed"
          | "run.applied"
          | "run.failed"
          | "run.interrupted"
          | "run.canceled"
          | "run.discarded"
          | "run.stale"
          | "run.validated"
          | "run.tests_passed"
          | "run.tests_failed"
          | "state.version_created"
          | "drift.detected"
          | "drift.clean"
          | "drift.failed"
        )[];
        readonly workspaces?: readonly string[];
        readonly enabled?: boolean;
      };
    };
    readonly reply: Webhook;
  };
  /** Delete a webhook */
  readonly deleteWebhook: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
      };
    };
    readonly reply: undefined;
  };
  /** Replace a webhook's signing secret */
  readonly rotateWebhookSecret: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
      };
      readonly body?: {
        /** How long the old secret signs too; by default a day. */
        readonly graceSeconds?: number;
      };
    };
    readonly reply: NewWebhook;
  };
  /** Send a test event, even if the webhook is disabled */
  readonly testWebhook: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: {
      /** A UUID in lower case. */
      readonly delivery: string;
    };
  };
  /** Send a delivery again, under the same `webhook-id` */
  readonly redeliverWebhook: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
        /** A UUID in lower case. */
        readonly deliveryId: string;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: {
      /** A UUID in lower case. */
      readonly delivery: string;
    };
  };
  /** List a webhook's deliveries, newest first */
  readonly listWebhookDeliveries: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly webhookId: string;
      };
      readonly query?: {
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
        readonly status?: "pending" | "delivered" | "failed";
      };
    };
    readonly reply: {
      readonly items: readonly WebhookDelivery[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** List pools by name */
  readonly listPools: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Pool[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Create or update a pool */
  readonly putPool: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body?: {
        readonly workspaces?: readonly string[];
      };
    };
    readonly reply: Pool | PoolWithToken;
  };
  /** Read a pool */
  readonly getPool: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: Pool;
  };
  /** Delete a pool that no workspace names */
  readonly deletePool: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: undefined;
  };
  /** Replace a pool's token */
  readonly rotatePoolToken: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body?: {
        /** How long the old token stays good; by default 0. */
        readonly graceSeconds?: number;
      };
    };
    readonly reply: PoolWithToken;
  };
  /** List rules by name */
  readonly listRules: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Rule[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Create or replace a rule */
  readonly putRule: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body: {
        readonly workspaces: readonly string[];
        readonly enforcement?: "mandatory" | "overridable" | "advisory";
        /** How many others than the author must approve. */
        readonly approvals?: number;
        /** The teams whose members count. With none, anybody does. */
        readonly approvers?: readonly string[];
        /** What no plan may delete, replace or forget. */
        readonly protect?: readonly string[];
        /** The most deletes and replacements in one plan. */
        readonly maxDeletes?: number | null;
        /** No provisioner and no `external` program may run. */
        readonly forbidCommands?: boolean;
        /** The plan must come from a CI job on one of these. */
        readonly verifiedRefs?: readonly string[];
        readonly verifiedRepositories?: readonly string[];
        /** A policy as conftest reads it, with the masked plan JSON as `input`. It may be several files in a row. */
        readonly rego?: string | null;
        readonly check?: {
          /** Its host must be in PLINTH_WEBHOOK_HOSTS. */
          readonly url: string;
          /** The HMAC key, which is never returned. Without it, the stored one stays if `url` is the same. */
          readonly secret?: string;
        } | null;
      };
    };
    readonly reply: Rule;
  };
  /** Read a rule */
  readonly getRule: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: Rule;
  };
  /** Delete a rule */
  readonly deleteRule: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: undefined;
  };
  /** List the rules that a workspace is under */
  readonly listWorkspaceRules: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: {
      readonly items: readonly {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        readonly enforcement: "mandatory" | "overridable" | "advisory";
        /** How many others than the author must approve. */
        readonly approvals: number;
        /** The teams whose members count. With none, anybody does. */
        readonly approvers: readonly string[];
        /** What no plan may delete, replace or forget. */
        readonly protect: readonly string[];
        /** The most deletes and replacements in one plan. */
        readonly maxDeletes: number | null;
        /** No provisioner and no `external` program may run. */
        readonly forbidCommands: boolean;
        /** The plan must come from a CI job on one of these. */
        readonly verifiedRefs: readonly string[];
        readonly verifiedRepositories: readonly string[];
        readonly hasRego: boolean;
        readonly hasCheck: boolean;
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Describe the calling token */
  readonly getOwnToken: {
    readonly input: unknown;
    readonly reply: {
      /** A UUID in lower case. */
      readonly id: string;
      readonly name: string;
      readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
      readonly workspaces: readonly string[];
      readonly createdAt: string;
      readonly expiresAt: string | null;
      readonly revokedAt: string | null;
      /** It is PLINTH_ADMIN_TOKEN, which cannot be revoked. */
      readonly fromSettings: boolean;
      /** The person or the CI job as whom it acts. */
      readonly owner: {
        /** A UUID in lower case. */
        readonly id: string;
        readonly kind: "person" | "token" | "job";
        /** Several principals may share a name. */
        readonly name: string;
      } | null;
      readonly principal: {
        /** A UUID in lower case. */
        readonly id: string;
        readonly kind: "person" | "token" | "job";
        /** Several principals may share a name. */
        readonly name: string;
      };
      readonly teams: readonly string[];
      /** All that the token may do now: each grant allows each of its actions in each of its workspaces. */
      readonly grants: readonly {
        readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
        readonly workspaces: readonly string[];
      }[];
      /** Whether it is a browser's session. */
      readonly session: boolean;
    };
  };
  /** End the calling session or personal token */
  readonly signOut: {
    readonly input: {
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: undefined;
  };
  /** Create a token */
  readonly createToken: {
    readonly input: {
      readonly body: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
        readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
        readonly workspaces: readonly string[];
        readonly expiresAt?: string;
      };
    };
    readonly reply: {
      /** A UUID in lower case. */
      readonly id: string;
      readonly name: string;
      readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
      readonly workspaces: readonly string[];
      readonly createdAt: string;
      readonly expiresAt: string | null;
      readonly revokedAt: string | null;
      /** It is PLINTH_ADMIN_TOKEN, which cannot be revoked. */
      readonly fromSettings: boolean;
      /** The person or the CI job as whom it acts. */
      readonly owner: {
        /** A UUID in lower case. */
        readonly id: string;
        readonly kind: "person" | "token" | "job";
        /** Several principals may share a name. */
        readonly name: string;
      } | null;
      /** The secret. It is shown only this once. */
      readonly token: string;
    };
  };
  /** List tokens, oldest first */
  readonly listTokens: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** A UUID in lower case. */
        readonly after?: string;
        /** A UUID in lower case. */
        readonly owner?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Token[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Revoke a token */
  readonly revokeToken: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly tokenId: string;
      };
    };
    readonly reply: Token;
  };
  /** List teams by name */
  readonly listTeams: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Team[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Create or replace a team */
  readonly putTeam: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body: {
        readonly groups: readonly string[];
        readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
        readonly workspaces: readonly string[];
      };
    };
    readonly reply: Team;
  };
  /** Read a team */
  readonly getTeam: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: Team;
  };
  /** Delete a team */
  readonly deleteTeam: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: undefined;
  };
  /** List the people who have signed in, oldest first */
  readonly listPeople: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** A UUID in lower case. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Person[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** End all of a person's access */
  readonly blockPerson: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly personId: string;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: Person;
  };
  /** Let a person sign in again */
  readonly unblockPerson: {
    readonly input: {
      readonly params: {
        /** A UUID in lower case. */
        readonly personId: string;
      };
      readonly body?: { readonly [key: string]: never };
    };
    readonly reply: Person;
  };
  /** Agree that a command gets a personal token */
  readonly agreeToLogin: {
    readonly input: {
      readonly body: {
        readonly client: "plinth-cli" | "terraform-cli";
        /** The SHA-256 of the command's verifier, in base64url. */
        readonly codeChallenge: string;
        /** An address on loopback, such as http://127.0.0.1:10000/login. */
        readonly redirectUri?: string;
      };
    };
    readonly reply: {
      readonly code: string;
    };
  };
  /** List trusts by name */
  readonly listTrusts: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** Text without NUL characters. */
        readonly after?: string;
      };
    };
    readonly reply: {
      readonly items: readonly Trust[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Read a trust */
  readonly getTrust: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: Trust;
  };
  /** Create or replace a trust */
  readonly putTrust: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
      readonly body: {
        /** A URL, exactly as the tokens have it in `iss`. */
        readonly issuer: string;
        /** From 1 to 1000 characters, without control characters. */
        readonly audience: string;
        /** For each claim's name, a pattern in which `*` stands for any run of characters. All must match. */
        readonly claims: { readonly [key: string]: string };
        readonly actions: readonly ("read" | "plan" | "apply" | "override" | "secrets" | "admin")[];
        readonly workspaces: readonly string[];
      };
    };
    readonly reply: Trust;
  };
  /** Delete a trust */
  readonly deleteTrust: {
    readonly input: {
      readonly params: {
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly name: string;
      };
    };
    readonly reply: undefined;
  };
  /** Read the audit log, newest first */
  readonly listAuditEntries: {
    readonly input: {
      readonly query?: {
        readonly limit?: number;
        /** The `next` of the page before. */
        readonly after?: string;
        /** Up to 90 letters, digits, dots, hyphens and underscores, starting with a letter or digit. */
        readonly workspace?: string;
        /** A principal's id, or its name. */
        readonly principal?: string;
        /** An entry's `operation`, such as `applyRun`. */
        readonly action?: string;
        /** Entries from this time on. */
        readonly since?: string;
        /** Entries before this time. */
        readonly until?: string;
      };
    };
    readonly reply: {
      readonly items: readonly {
        readonly time: string;
        readonly principal: {
          /** A UUID in lower case. */
          readonly id: string;
          readonly kind: "person" | "token" | "job";
          /** Several principals may share a name. */
          readonly name: string;
        };
        /** Missing if the request had no token, as a sign-in has none. */
        readonly tokenId?: string;
        readonly tokenName?: string;
        /** The IP address that the request came from. Old entries lack it. */
        readonly address?: string;
        readonly workspace: string | null;
        /** The route's `operationId`. */
        readonly operation: string;
        readonly method: string;
        readonly url: string;
        readonly status: number;
        readonly requestId: string;
        readonly details: { readonly [key: string]: JsonValue };
      }[];
      /** Pass it as `after` for the next page. Null on the last. */
      readonly next: string | null;
    };
  };
  /** Replace the key that signs identity tokens */
  readonly rotateSigningKey: {
    readonly input: {
      readonly body?: {
        /** How long the key is published before it signs; by default 3600. */
        readonly delaySeconds?: number;
        /** Withdraws every older key, and signs at once. */
        readonly revoke?: boolean;
      };
    };
    readonly reply: {
      readonly kid: string;
      readonly signsFrom: string;
    };
  };
  /** Report the workers, the pools, the isolation in force and the limits */
  readonly getSystem: {
    readonly input: unknown;
    readonly reply: System;
  };
}

export const routes = {
  health: ["GET", "/healthz"],
  readiness: ["GET", "/readyz"],
  getMetrics: ["GET", "/metrics"],
  getIssuer: ["GET", "/.well-known/openid-configuration"],
  listSigningKeys: ["GET", "/.well-known/jwks.json"],
  exchangeToken: ["POST", "/v1/token-exchange"],
  listWorkspaces: ["GET", "/v1/workspaces"],
  putWorkspace: ["PUT", "/v1/workspaces/{name}"],
  getWorkspace: ["GET", "/v1/workspaces/{name}"],
  deleteWorkspace: ["DELETE", "/v1/workspaces/{name}"],
  lockWorkspace: ["POST", "/v1/workspaces/{name}/lock"],
  unlockWorkspace: ["DELETE", "/v1/workspaces/{name}/lock"],
  uploadBundle: ["POST", "/v1/workspaces/{name}/bundles"],
  listWorkspaceVariables: ["GET", "/v1/workspaces/{name}/variables"],
  putWorkspaceVariable: ["PUT", "/v1/workspaces/{name}/variables/{key}"],
  getWorkspaceVariable: ["GET", "/v1/workspaces/{name}/variables/{key}"],
  deleteWorkspaceVariable: ["DELETE", "/v1/workspaces/{name}/variables/{key}"],
  listVariableSets: ["GET", "/v1/variable-sets"],
  putVariableSet: ["PUT", "/v1/variable-sets/{name}"],
  getVariableSet: ["GET", "/v1/variable-sets/{name}"],
  deleteVariableSet: ["DELETE", "/v1/variable-sets/{name}"],
  listSetVariables: ["GET", "/v1/variable-sets/{name}/variables"],
  putSetVariable: ["PUT", "/v1/variable-sets/{name}/variables/{key}"],
  getSetVariable: ["GET", "/v1/variable-sets/{name}/variables/{key}"],
  deleteSetVariable: ["DELETE", "/v1/variable-sets/{name}/variables/{key}"],
  createRun: ["POST", "/v1/workspaces/{name}/runs"],
  listWorkspaceRuns: ["GET", "/v1/workspaces/{name}/runs"],
  listRuns: ["GET", "/v1/runs"],
  getRun: ["GET", "/v1/runs/{runId}"],
  getPlan: ["GET", "/v1/runs/{runId}/plan"],
  listChanges: ["GET", "/v1/runs/{runId}/changes"],
  getGraph: ["GET", "/v1/runs/{runId}/graph"],
  getReview: ["GET", "/v1/runs/{runId}/review"],
  getWaiting: ["GET", "/v1/runs/{runId}/waiting"],
  rerun: ["POST", "/v1/runs/{runId}/rerun"],
  getProviderLog: ["GET", "/v1/runs/{runId}/provider-log"],
  createChangeset: ["POST", "/v1/changesets"],
  listChangesets: ["GET", "/v1/changesets"],
  getChangeset: ["GET", "/v1/changesets/{changesetId}"],
  approveChangeset: ["POST", "/v1/changesets/{changesetId}/approve"],
  cancelChangeset: ["POST", "/v1/changesets/{changesetId}/cancel"],
  resumeChangeset: ["POST", "/v1/changesets/{changesetId}/resume"],
  listChecks: ["GET", "/v1/runs/{runId}/checks"],
  recheckRun: ["POST", "/v1/runs/{runId}/recheck"],
  evaluateInState: ["POST", "/v1/workspaces/{name}/evaluate"],
  evaluateInPlan: ["POST", "/v1/runs/{runId}/evaluate"],
  explainChange: ["POST", "/v1/runs/{runId}/why"],
  applyRun: ["POST", "/v1/runs/{runId}/apply"],
  overrideGate: ["POST", "/v1/runs/{runId}/override"],
  discardRun: ["POST", "/v1/runs/{runId}/discard"],
  cancelRun: ["POST", "/v1/runs/{runId}/cancel"],
  listEvents: ["GET", "/v1/runs/{runId}/events"],
  getTestResults: ["GET", "/v1/runs/{runId}/tests"],
  getTestState: ["GET", "/v1/runs/{runId}/tests/state"],
  exportState: ["GET", "/v1/workspaces/{name}/state"],
  importState: ["PUT", "/v1/workspaces/{name}/state"],
  getSnapshot: ["GET", "/v1/workspaces/{name}/snapshot"],
  getOutputs: ["GET", "/v1/workspaces/{name}/outputs"],
  listStateVersions: ["GET", "/v1/workspaces/{name}/states"],
  getStateVersion: ["GET", "/v1/workspaces/{name}/states/{version}"],
  getStateDiff: ["GET", "/v1/workspaces/{name}/states/{version}/diff"],
  listStateChanges: ["GET", "/v1/workspaces/{name}/states/{version}/changes"],
  searchResources: ["GET", "/v1/resources"],
  listResources: ["GET", "/v1/workspaces/{name}/resources"],
  getObject: ["GET", "/v1/workspaces/{name}/object"],
  listObjectHistory: ["GET", "/v1/workspaces/{name}/object/history"],
  listObjectDependencies: ["GET", "/v1/workspaces/{name}/object/dependencies"],
  listObjectDependents: ["GET", "/v1/workspaces/{name}/object/dependents"],
  rollBackState: ["POST", "/v1/workspaces/{name}/state/rollback"],
  moveInState: ["POST", "/v1/workspaces/{name}/state/move"],
  removeInState: ["POST", "/v1/workspaces/{name}/state/remove"],
  taintInState: ["POST", "/v1/workspaces/{name}/state/taint"],
  untaintInState: ["POST", "/v1/workspaces/{name}/state/untaint"],
  listDoubts: ["GET", "/v1/workspaces/{name}/doubts"],
  dismissDoubt: ["POST", "/v1/workspaces/{name}/doubts/{doubtId}/dismiss"],
  adoptDoubt: ["POST", "/v1/workspaces/{name}/doubts/{doubtId}/adopt"],
  listDeployments: ["GET", "/v1/workspaces/{name}/deployments"],
  getPublishedOutputs: ["GET", "/v1/workspaces/{name}/published-outputs"],
  listDrift: ["GET", "/v1/workspaces/{name}/drift"],
  checkDrift: ["POST", "/v1/workspaces/{name}/drift"],
  createWebhook: ["POST", "/v1/webhooks"],
  listWebhooks: ["GET", "/v1/webhooks"],
  getWebhook: ["GET", "/v1/webhooks/{webhookId}"],
  updateWebhook: ["PATCH", "/v1/webhooks/{webhookId}"],
  deleteWebhook: ["DELETE", "/v1/webhooks/{webhookId}"],
  rotateWebhookSecret: ["POST", "/v1/webhooks/{webhookId}/secret"],
  testWebhook: ["POST", "/v1/webhooks/{webhookId}/test"],
  redeliverWebhook: ["POST", "/v1/webhooks/{webhookId}/deliveries/{deliveryId}/redeliver"],
  listWebhookDeliveries: ["GET", "/v1/webhooks/{webhookId}/deliveries"],
  listPools: ["GET", "/v1/pools"],
  putPool: ["PUT", "/v1/pools/{name}"],
  getPool: ["GET", "/v1/pools/{name}"],
  deletePool: ["DELETE", "/v1/pools/{name}"],
  rotatePoolToken: ["POST", "/v1/pools/{name}/token"],
  listRules: ["GET", "/v1/rules"],
  putRule: ["PUT", "/v1/rules/{name}"],
  getRule: ["GET", "/v1/rules/{name}"],
  deleteRule: ["DELETE", "/v1/rules/{name}"],
  listWorkspaceRules: ["GET", "/v1/workspaces/{name}/rules"],
  getOwnToken: ["GET", "/v1/token"],
  signOut: ["POST", "/v1/sign-out"],
  createToken: ["POST", "/v1/tokens"],
  listTokens: ["GET", "/v1/tokens"],
  revokeToken: ["DELETE", "/v1/tokens/{tokenId}"],
  listTeams: ["GET", "/v1/teams"],
  putTeam: ["PUT", "/v1/teams/{name}"],
  getTeam: ["GET", "/v1/teams/{name}"],
  deleteTeam: ["DELETE", "/v1/teams/{name}"],
  listPeople: ["GET", "/v1/people"],
  blockPerson: ["POST", "/v1/people/{personId}/block"],
  unblockPerson: ["POST", "/v1/people/{personId}/unblock"],
  agreeToLogin: ["POST", "/v1/logins"],
  listTrusts: ["GET", "/v1/trusts"],
  getTrust: ["GET", "/v1/trusts/{name}"],
  putTrust: ["PUT", "/v1/trusts/{name}"],
  deleteTrust: ["DELETE", "/v1/trusts/{name}"],
  listAuditEntries: ["GET", "/v1/audit"],
  rotateSigningKey: ["POST", "/v1/signing-keys"],
  getSystem: ["GET", "/v1/system"],
} as const;
