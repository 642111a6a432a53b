import { type Diagnostic, warningAt } from "../../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../../language/syntax/source.js";
import { stringValue, type Value } from "../../../language/values/value.js";
import { remember } from "../../collections.js";
import type { QueryOptions } from "../../environment.js";
import type { Evaluator } from "../../evaluate/evaluator.js";
import type { ListNode } from "../../evaluate/nodes.js";
import { Selection } from "../../evaluate/selection.js";
import type { Session } from "../../evaluate/session.js";
import { Work } from "../../evaluate/work.js";
import { applyMoves } from "../apply-moves.js";
import { Draft } from "../draft.js";
import { generateBlock, secretTest } from "../generate/generate-block.js";
import { type Literal, literalOf, withholdSecrets, withholdsAny } from "../generate/literal.js";
import type { GeneratedBlock } from "../generate/write.js";
import { importObject } from "../imports.js";
import { planTimestamp, savedVariables } from "../make-plan.js";
import { declaredMoves } from "../moves.js";
import type { Plan } from "../plan.js";
import { Planner } from "../planner.js";
import { Lister, type Listing } from "./lister.js";
import { ManagedObjects } from "./managed.js";
import { PendingImports } from "./pending-imports.js";
import type { ListResult, ListResults } from "./results.js";

/** Lets `list` blocks read the rest of the configuration: resources as they are stored, and data sources afresh. */
class QueryPass extends Planner {
  readonly lister: Lister = new Lister(this.evaluator);

  list(node: ListNode, diagnostics: Diagnostic[]): Promise<void> {
    return this.lister.evaluate(node, diagnostics);
  }
}

/**
 * Runs the `list` blocks, and only what they refer to. The result has the form of a plan that changes nothing, so it
 * travels, is stored, is masked and expires as any plan does.
 */
export async function makeQuery(session: Session, options: QueryOptions): Promise<Plan | undefined> {
  const { environment, graph } = session;
  const { configuration } = environment;
  const { state } = options;
  const draft = new Draft(state, applyMoves(configuration, state, declaredMoves(configuration, []), []));
  const timestamp = planTimestamp();
  const selection = new Selection(graph, [], []);
  const scope = { selection, replace: new Set<string>(), timestamp, unchanged: async () => new Set<string>() };
  const whole = { targets: [], excludes: [], replace: [], forget: false };
  const pass = new QueryPass(session, draft, { ...options, ...whole, mode: "refresh-only", refresh: false }, scope);
  await pass.evaluator.checkAll(graph.root.lists.values());
  if (session.failed) return undefined;

  const listings = pass.lister.listings.sort((a, b) => a.node.id - b.node.id || (a.position ?? 0) - (b.position ?? 0));
  const findings = new QueryFindings(pass.evaluator, options);
  const lists = listings.map((listing) => findings.add(listing));
  const generated = await findings.generate();
  if (session.failed) return undefined;
  return {
    mode: "normal",
    timestamp,
    targets: [],
    excludes: [],
    ...savedVariables(environment, options),
    changes: [],
    deferred: [],
    drift: [],
    outputChanges: [],
    checks: [],
    // The remote states that were read are in it, so that their secrets are masked in the results.
    priorState: { ...state, objects: draft.objects },
    priorStateChanges: draft.changedKeys(),
    commands: [],
    functionResults: new Map(),
    configuration: { revealed: "{}", masked: "{}" },
    graph: [],
    lists,
    ...(options.generateConfig && { generated }),
  };
}

interface Unmanaged {
  readonly listing: Listing;
  readonly name: string;
  readonly identity: Value;
  readonly written: Literal;
}

/** Compares what was listed with the state, and generates blocks for the rest. */
class QueryFindings {
  private readonly managed = new Map<string, ManagedObjects>();
  /** By provider, type and identity, since two lists may find one object, and it must be imported once. */
  private readonly unmanaged = new Map<string, Unmanaged>();
  /** The addresses that a generated block must not take. */
  private readonly taken: Set<string>;
  private readonly pending: PendingImports;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly options: QueryOptions,
  ) {
    const { resources, imports, moved, removed } = evaluator.session.environment.configuration.root.module;
    const others = [
      ...Array.from(options.state.objects.values(), ({ address }) => address),
      ...imports.map(({ to }) => to),
      ...[...moved, ...removed].flatMap(({ from }) => from.resource ?? []),
    ];
    this.taken = new Set([...resources.keys(), ...others.map(({ type, name }) => `${type}.${name}`)]);
    this.pending = new PendingImports(imports);
  }

  add(listing: Listing): ListResults {
    const { address, served, atLimit, found } = listing;
    const managed = remember(this.managed, `${served.connected.address.source} ${served.type}`, () =>
      this.managedObjects(listing),
    );
    const importedBy: Range[] = [];
    const results = found.map(({ displayName, identity = stringValue(""), value }, index): ListResult => {
      const holdsSecret = secretTest(this.evaluator, served, value ?? identity, [listing.config]);
      const shown = (part: Value): Literal => withholdSecrets(literalOf(part), holdsSecret);
      const written = shown(identity);
      const managedAs = managed.addressOf(identity);
      const isWanted = this.options.generateConfig && managedAs === undefined;
      const block = isWanted ? this.pending.blockOf(served.type, identity) : undefined;
      if (block) importedBy.push(block);
      return {
        displayName: shown(stringValue(displayName)),
        identity: written,
        object: value && shown(value),
        managedAs,
        generatedName: isWanted && !block ? this.want({ listing, identity, written }, index) : undefined,
      };
    });
    const { length, 0: first } = importedBy;
    if (first) {
      const detail = `The module already has an import block for ${length} of the results of ${address}, the first at ${formatRange(first)}. A second one would give the object two addresses.`;
      this.warn(listing.node, "result_not_generated", "A result is left out of the generated file", detail);
    }
    return { address, type: served.type, identityVersion: served.schema.identity?.version ?? 0, atLimit, results };
  }

  async generate(): Promise<GeneratedBlock[]> {
    const wanted = [...this.unmanaged.values()];
    const blocks = new Map<Unmanaged, GeneratedBlock | undefined>();
    await this.evaluator.session.limiter.each(wanted, async (object) => {
      blocks.set(object, await this.generateOne(object));
    });
    for (const node of new Set(wanted.map(({ listing }) => listing.node))) this.checkProviderIsDeclared(node);
    return wanted.flatMap((object) => blocks.get(object) ?? []);
  }

  private managedObjects({ node, served }: Listing): ManagedObjects {
    const managed = new ManagedObjects(this.options.state.objects.values(), served);
    const { length, 0: first } = managed.unrecognizable;
    if (length > 0) {
      const detail = `The state has no identity for ${first}${length > 1 ? ` and ${length - 1} more` : ""}, so a result may be shown as unmanaged although it is managed. Apply a refresh-only plan, which stores identities, and query again.`;
      this.warn(node, "managed_objects_unrecognized", "Some managed objects cannot be recognized", detail);
    }
    return managed;
  }

  /** Names the block as Terraform does: after the list, the place of its instance, and the place of the result. */
  private want(object: Omit<Unmanaged, "name">, index: number): string | undefined {
    const { node, served, position, address } = object.listing;
    if (withholdsAny(object.written)) {
      const detail = `The identity of result ${index} of ${address} holds a secret, so no blocks are generated for it.`;
      this.warn(node, "result_not_generated", "A result is left out of the generated file", detail);
      return undefined;
    }
    const key = JSON.stringify([served.connected.address.source, served.type, object.written]);
    return remember(this.unmanaged, key, () => {
      const stem = [node.list.name, position ?? [], index].flat().join("_");
      let name = stem;
      for (let again = 2; this.taken.has(`${served.type}.${name}`); again++) name = `${stem}_${again}`;
      this.taken.add(`${served.type}.${name}`);
      return { ...object, name };
    }).name;
  }

  /** Imports the object as the later plan will, since a list need not give all that a read does. */
  private async generateOne({ listing, name, identity, written }: Unmanaged): Promise<GeneratedBlock | undefined> {
    const { evaluator } = this;
    const { session } = evaluator;
    const { node, served, config } = listing;
    const work = new Work(`${served.type}.${name}`, node.list);
    work.provider = served.connected.address.source;
    for (const value of [config, served.connected.config]) work.protect(value);
    const generated = await work.attempt(async () => {
      if (session.canceled()) work.skip();
      const address = { module: [], mode: "managed", type: served.type, name, key: undefined } as const;
      const existing = await importObject(
        work,
        served,
        { address },
        { target: { identity } },
        session.environment.observer,
      );
      return generateBlock(evaluator, work, served, { name, provider: node.list.provider }, existing, [config]);
    });
    // One object that cannot be read, or has gone since it was listed, does not cost the user all the others.
    const isFatal = work.diagnostics.some(({ code }) => code === "provider_failed" || code === "run_canceled");
    const [cause] = work.diagnostics.filter(({ severity }) => severity === "error");
    if (isFatal || !cause) session.report(work.diagnostics);
    else {
      const detail = `${work.address}, which ${listing.address} has found, cannot be imported. ${cause.summary}: ${cause.detail}`;
      this.warn(node, "result_not_generated", "A result is left out of the generated file", detail);
    }
    return generated && { ...generated.block, identity: withoutNulls(written) };
  }

  private checkProviderIsDeclared(node: ListNode): void {
    const block = node.provider?.node.block;
    if (!block || !/\.tfquery\.(hcl|json)$/.test(block.range.file.name)) return;
    const detail = `The generated blocks use the provider "${block.name}", whose block is in a query file, and a plan does not read those. Move it to a .tf file.`;
    this.evaluator.session.report([
      warningAt(block.range, "provider_only_in_query", "Provider is only in a query file", detail),
    ]);
  }

  private warn({ range }: ListNode, code: Diagnostic["code"], summary: string, detail: string): void {
    this.evaluator.session.report([warningAt(range, code, summary, detail)]);
  }
}

function withoutNulls(identity: Literal): Literal {
  if (!("entries" in identity)) return identity;
  const entries = identity.entries.filter(([, value]) => value.kind !== "scalar" || value.source !== "null");
  return { ...identity, entries };
}
