import { compareText } from "../../language/values/text.js";
import {
  formatInstance,
  formatModule,
  type InstanceAddress,
  type ModuleAddress,
  type ProviderAddress,
  UNKNOWN_KEY,
} from "./address.js";
import { jsonArray, member } from "./chunks.js";

interface Located {
  readonly address: InstanceAddress;
  readonly deposed?: string | undefined;
}

interface ModuleNode<T> {
  readonly address: string;
  readonly items: { readonly item: T; readonly text: string }[];
  readonly children: ModuleNode<T>[];
}

/** The members after `address` that name a resource instance in plan JSON and in snapshots. */
export function instanceMembers({ mode, type, name, key }: InstanceAddress, provider: ProviderAddress): string {
  const names = `,"mode":"${mode}","type":${JSON.stringify(type)},"name":${JSON.stringify(name)}`;
  return `${names}${member("index", key === UNKNOWN_KEY ? undefined : JSON.stringify(key))},"provider_name":${JSON.stringify(provider.source)}`;
}

/** The `root_module` of `tofu show -json`. `write` gives the members of a resource that follow its `address`. */
export function writeModuleTree<T extends Located>(items: Iterable<T>, write: (item: T) => string): Iterable<string> {
  const root: ModuleNode<T> = { address: "", items: [], children: [] };
  const nodes = new Map([["", root]]);
  const nodeOf = (module: ModuleAddress): ModuleNode<T> => {
    const address = formatModule(module);
    let node = nodes.get(address);
    if (node === undefined) {
      node = { address, items: [], children: [] };
      nodes.set(address, node);
      nodeOf(module.slice(0, -1)).children.push(node);
    }
    return node;
  };
  for (const item of items) nodeOf(item.address.module).items.push({ item, text: formatInstance(item.address) });
  return writeModule(root, write);
}

function* writeModule<T extends Located>(node: ModuleNode<T>, write: (item: T) => string): Generator<string> {
  const { address, items, children } = node;
  items.sort((a, b) => compareText(a.text, b.text) || compareText(a.item.deposed ?? "", b.item.deposed ?? ""));
  children.sort((a, b) => compareText(a.address, b.address));
  yield address === "" ? "{" : `{"address":${JSON.stringify(address)}`;
  let separator = address === "" ? "" : ",";
  if (items.length > 0) {
    yield `${separator}"resources":`;
    yield* jsonArray(items, ({ item, text }) => `{"address":${JSON.stringify(text)}${write(item)}}`);
    separator = ",";
  }
  for (const [index, child] of children.entries()) {
    yield index === 0 ? `${separator}"child_modules":[` : ",";
    yield* writeModule(child, write);
  }
  yield children.length > 0 ? "]}" : "}";
}
