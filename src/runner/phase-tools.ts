import type { Encryption } from "../engine/config/encryption.js";
import type { ProviderRequirement } from "../engine/config/requirements.js";
import type { Environment } from "../engine/environment.js";
import type { State } from "../engine/state/state.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import type { SavedPlan } from "../protocol/saved-plan.js";
import type { AgentChannel, Assignment } from "./calls.js";
import type { Redactor } from "./redactor.js";

/** All of the engine's environment that does not depend on what kind of configuration it runs. */
export type Equipment = Omit<Environment, "configuration" | "workspace" | "providerInputs">;

/** The parts of a phase that a stack shares with an ordinary configuration. The bundle has been unpacked. */
export interface PhaseTools {
  readonly assignment: Assignment;
  readonly agent: AgentChannel;
  readonly diagnostics: Diagnostic[];
  readonly redactor: Redactor;
  /** The state that a plan is made from, or that an apply's plan was made from. It is decoded at the first call. */
  readState(): Promise<State>;
  /** For an apply, before anything else: starts the providers that it is sure to need. */
  startProviders(directory: string, saved: Pick<SavedPlan, "providers">): Promise<void>;
  /** Obtains the providers. Nothing if there is an error. Without `state`, it takes that of `readState`. */
  equip(
    directory: string,
    needs: {
      readonly requirements: ReadonlyMap<string, ProviderRequirement>;
      readonly state: State | undefined;
      readonly encryption?: Encryption | undefined;
    },
    saved: Pick<SavedPlan, "providers"> | undefined,
  ): Promise<Equipment | undefined>;
  /** Call it before planning. The result packs a plan with the providers and the files written since. */
  startSaving(): (planned: Pick<SavedPlan, "plan" | "stack" | "modules">) => Buffer;
  lap(step: string): void;
}
