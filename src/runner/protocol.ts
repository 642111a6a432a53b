import type { ArchiveLimits } from "../sources/bundles/archive.js";
import type { ModulePackage } from "../sources/modules/fetcher.js";
import type { InstalledProvider, ProviderWish } from "../sources/providers/installer.js";
import type { Channel } from "./channel.js";
import type { BatchItem, PhaseRequest, PhaseResult, PlanOutcome, SharedOutputs } from "./messages.js";

// The calls between a worker and its runner. They talk over descriptor 3, which the runner's children do not inherit.

export const channelDescriptor = 3;

/** As the runner sees them. */
export interface RunPaths {
  readonly bundle: string;
  readonly home: string;
  readonly temporary: string;
}

export type Assignment = PhaseRequest & {
  readonly paths: RunPaths;
  readonly limits: ArchiveLimits;
  /** The environment of providers and provisioners, before the run's own is added. */
  readonly baseEnv: Readonly<Record<string, string>>;
};

export type Report = Omit<PhaseResult, "plan"> & Partial<PlanOutcome>;

type Nothing = Record<never, never>;

export interface RunnerCalls {
  /** Answers once the runner has loaded, with those of the paths that it cannot read. */
  greet(argument: { readonly paths: readonly string[] }): Promise<{ readonly unreadable: readonly string[] }>;
  /** Runs a small plan of its own, so that the real one finds the code compiled. */
  warm(argument: Nothing): Promise<Nothing>;
  run(assignment: Assignment): Promise<Report>;
  cancel(argument: Nothing): Promise<Nothing>;
  describe(argument: { readonly executable: string; readonly paths: RunPaths }): Promise<{ readonly schema: Buffer }>;
}

export interface WorkerCalls {
  module(argument: { readonly source: string; readonly version: string | undefined }): Promise<ModulePackage>;
  provider(wish: ProviderWish): Promise<InstalledProvider & { readonly schema: Buffer }>;
  /** Answers once the items are durable. */
  record(argument: { readonly items: readonly BatchItem[] }): Promise<Nothing>;
  outputs(argument: { readonly workspace: string }): Promise<SharedOutputs>;
}

export type WorkerChannel = Channel<WorkerCalls, RunnerCalls>;
export type RunnerChannel = Channel<RunnerCalls, WorkerCalls>;
