import { compareText } from "../../language/values/text.js";
import { formatModule, type InstanceAddress, parseAddress } from "./address.js";
import { jsonArray } from "./chunks.js";
import type { CheckResult } from "./state.js";

/** The `checks` of `tofu show -json`. */
export function writeChecks(checks: readonly CheckResult[]): Iterable<string> {
  const sorted = checks.toSorted((a, b) => compareText(a.address, b.address));
  return jsonArray(sorted, (check) => JSON.stringify(checkDocument(check)));
}

/** `var.x`, `output.x` and `check.x` have the form of a resource's address. */
function partsOf(address: string): InstanceAddress | undefined {
  const parsed = parseAddress(address, /^(stack|component)\..+\./.test(address));
  return parsed.kind === "resource" ? parsed.resource : undefined;
}

function moduleOf(parts: InstanceAddress | undefined): string | undefined {
  return formatModule(parts?.module ?? []) || undefined;
}

function checkDocument({ kind, address, status, instances }: CheckResult): object {
  const parts = partsOf(address);
  const resource = kind === "resource" ? parts : undefined;
  return {
    address: {
      kind,
      mode: resource?.mode,
      module: moduleOf(parts),
      name: parts?.name,
      to_display: address,
      type: resource?.type,
    },
    status,
    instances:
      instances.length === 0
        ? undefined
        : instances.toSorted((a, b) => compareText(a.address, b.address)).map(instanceDocument),
  };
}

function instanceDocument({ address, status, problems }: CheckResult["instances"][number]): object {
  const parts = partsOf(address);
  return {
    address: { instance_key: parts?.key, module: moduleOf(parts), to_display: address },
    status,
    problems: problems.length === 0 ? undefined : problems.map((message) => ({ message })),
  };
}
