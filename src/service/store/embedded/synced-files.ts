import fs from "node:fs";
import { NodeFS } from "@electric-sql/pglite/nodefs";

interface NodeFileSystem {
  readonly stream_ops: { fsync?: (stream: { readonly nfd?: number }) => number };
}

/** PGlite's own file system ignores fsync, so a commit would not survive a power cut. */
export class SyncedFiles extends NodeFS {
  override async init(...parameters: Parameters<NodeFS["init"]>): ReturnType<NodeFS["init"]> {
    const { emscriptenOpts } = await super.init(...parameters);
    function addSync(module: unknown): void {
      (module as { NODEFS: NodeFileSystem }).NODEFS.stream_ops.fsync = ({ nfd }) => {
        // Directories have no descriptor here.
        if (nfd !== undefined) fs.fsyncSync(nfd);
        return 0;
      };
    }
    return { emscriptenOpts: { ...emscriptenOpts, preRun: [...(emscriptenOpts.preRun ?? []), addSync] } };
  }
}
