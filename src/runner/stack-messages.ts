import type { StoredOutput } from "../engine/state/state.js";
import type { Approval } from "../stacks/deployments/approval.js";
import type { Store } from "../stacks/deployments/declarations.js";
import type { StableDigests } from "../stacks/deployments/inputs.js";
import type { Publication } from "../stacks/deployments/publication.js";

// What a run of a stack adds to the messages between a worker and its runner.

export interface DeploymentRequest {
  readonly name: string;
  /** How many rounds came before this one. */
  readonly round: number;
  /** As the last applied run reported them. */
  readonly stable: StableDigests;
}

export interface DeploymentReport {
  /** From a plan. */
  readonly stable?: StableDigests;
  /** From a plan: the workspaces whose published outputs its inputs read. None for a destroy. */
  readonly upstreams?: readonly string[];
  /** From a plan, if the deployment has rules. */
  readonly approval?: Approval | undefined;
  /** From an apply. */
  readonly publication?: Publication;
}

export interface StoredValue {
  readonly format: "json" | "hcl";
  readonly text: string;
  readonly sensitive: boolean;
}

/** What deployment files read from the service. A refusal is a rejection, whose message is shown. */
export interface DeploymentCalls {
  identityToken(argument: { readonly audience: readonly string[] }): Promise<{ readonly token: string }>;
  storedValue(argument: Store & { readonly key: string }): Promise<StoredValue>;
  publishedOutputs(argument: { readonly workspace: string }): Promise<{ readonly outputs: readonly StoredOutput[] }>;
  deploymentOutputs(argument: { readonly deployment: string }): Promise<{ readonly outputs: readonly StoredOutput[] }>;
}
