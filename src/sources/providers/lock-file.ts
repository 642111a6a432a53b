import { parseVersion } from "../../engine/config/version-constraint.js";
import { conflicts, type Dialect, defaultDialect } from "../../engine/dialect.js";
import { normalizeProviderSource, OPENTOFU_REGISTRY, TERRAFORM_REGISTRY } from "../../engine/state/address.js";
import type { Block, Expression } from "../../language/syntax/ast.js";
import { bodyShape, readBody } from "../../language/syntax/body.js";
import { appendDiagnostics, type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { parseFile } from "../../language/syntax/parse.js";
import type { Range, SourceFile } from "../../language/syntax/source.js";
import type { ProviderPin } from "./installer.js";

export const lockFileName = ".terraform.lock.hcl";

const fileShape = bodyShape({ blocks: { provider: 1, module: 1 } });
const providerShape = bodyShape({ required: ["version"], optional: ["constraints", "hashes"] });

/** By source address. Where both public registries have an entry for a provider, the dialect's decides the version. */
export function readLockFile(
  file: SourceFile,
  diagnostics: Diagnostic[],
  dialect: Dialect = defaultDialect,
): ReadonlyMap<string, ProviderPin> {
  const locked = new Map<string, ProviderPin>();
  const parsed = parseFile(file);
  appendDiagnostics(diagnostics, parsed.diagnostics);
  if (parsed.diagnostics.length > 0) return locked;
  const seen = new Set<string>();
  for (const block of readBody(parsed.body, fileShape, diagnostics).blocks) {
    if (block.type !== "provider") continue;
    const address = block.labels[0]?.toLowerCase() ?? "";
    if (seen.has(address)) diagnostics.push(invalid(block.range, `${address} is locked twice.`));
    seen.add(address);
    const entry = readEntry(block, address, diagnostics);
    const source = normalizeProviderSource(address);
    if (entry) locked.set(source, merge(locked.get(source), entry, conflicts.decidingLockEntry[dialect]));
  }
  return locked;
}

/**
 * The dialect of the CLI that wrote a lock file, since each locks providers at its own registry. Undefined if the file
 * names neither registry. Where it names both, OpenTofu's decides.
 */
export function dialectOfLockFile(text: string): Dialect | undefined {
  const { blocks } = readBody(parseFile({ name: lockFileName, text }).body, fileShape, []);
  const hosts = blocks.map(({ type, labels }) => type === "provider" && labels[0]?.toLowerCase().split("/")[0]);
  if (hosts.includes(OPENTOFU_REGISTRY)) return "opentofu";
  return hosts.includes(TERRAFORM_REGISTRY) ? "terraform" : undefined;
}

function readEntry(block: Block, address: string, diagnostics: Diagnostic[]): ProviderPin | undefined {
  const [host, ...rest] = address.split("/");
  if (rest.length !== 2) diagnostics.push(invalid(block.range, "A provider's address is HOST/NAMESPACE/TYPE."));
  const { attributes } = readBody(block.body, providerShape, diagnostics);
  const version = attributes.get("version")?.expression;
  const hashes = attributes.get("hashes")?.expression;
  const checksums = hashes ? readChecksums(hashes, diagnostics) : [];
  if (!version) return undefined;
  if (version.kind === "string" && parseVersion(version.value)) {
    return { by: "lock file", version: version.value, checksums, host };
  }
  diagnostics.push(invalid(version.range, 'The version must be an exact one, such as "1.2.3".'));
  return undefined;
}

function readChecksums(list: Expression, diagnostics: Diagnostic[]): string[] {
  const items = list.kind === "tuple" ? list.items : [];
  const checksums = items.flatMap((item) => (item.kind === "string" && /^\w+:./.test(item.value) ? [item.value] : []));
  if (checksums.length === 0 || checksums.length < items.length) {
    diagnostics.push(invalid(list.range, 'The hashes must be a list of one or more strings, such as "h1:…".'));
  }
  return checksums;
}

function merge(earlier: ProviderPin | undefined, entry: ProviderPin, deciding: string): ProviderPin {
  if (!earlier) return entry;
  const [first, second] = entry.host === deciding ? [entry, earlier] : [earlier, entry];
  if (first.version !== second.version) return first;
  return { ...first, checksums: first.checksums.concat(second.checksums) };
}

function invalid(range: Range, problem: string): Diagnostic {
  return errorAt(
    range,
    "invalid_lock_file",
    "Invalid lock file",
    `${problem} Write the file again with \`tofu providers lock\`.`,
  );
}
