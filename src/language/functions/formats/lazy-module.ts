import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** Loads a library on first use. Expressions evaluate synchronously, so `import()` will not do. */
export function lazyModule<Module>(name: string): () => Module {
  let loaded: Module | undefined;
  return () => {
    loaded ??= require(name) as Module;
    return loaded;
  };
}
