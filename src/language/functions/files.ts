import { basename, join, normalize, relative, resolve } from "node:path";
import { setValue } from "../values/set.js";
import { types } from "../values/type.js";
import { stringValue } from "../values/value.js";
import { expandHome, locateFile, ReadablePath, readFileBytes, readFileText } from "./file-access.js";
import { compileGlob, expandBraces } from "./formats/glob.js";
import { defineFunction, type FunctionContext, type FunctionDefinition, type FunctionTable } from "./function.js";
import { type Param, param } from "./parameter.js";

function pathFunction(
  run: (path: string, context: FunctionContext) => string,
  path: Param<string> = param.string,
): FunctionDefinition {
  return defineFunction({
    params: { path },
    returns: types.string,
    run: (args, { context }) => run(args.path, context),
  });
}

function withoutTrailingSlash(path: string): string {
  return path.length > 1 && path.endsWith("/") ? path.slice(0, -1) : path;
}

/** The regular files that match a pattern without braces, as paths from the pattern's own starting point. */
function findFiles(pattern: string, context: FunctionContext): Set<string> {
  const segments = compileGlob(pattern, context.escapesAnyCharacter);
  if (segments.at(-1) === "**") segments.push(() => true);
  const found = new Set<string>();

  const visit = (path: string, depth: number, ancestors: readonly string[]): void => {
    const segment = segments[depth];
    if (typeof segment === "string" && segment !== "**") {
      visit(join(path, segment), depth + 1, ancestors);
      return;
    }
    const place = new ReadablePath(path, context);
    const stats = place.statsIfAny();
    if (segment === undefined) {
      if (stats?.isFile()) found.add(path);
    } else if (stats?.isDirectory() && segment !== "**") {
      for (const name of place.names().filter(segment)) visit(join(path, name), depth + 1, []);
    } else if (stats?.isDirectory() && !ancestors.includes(place.real)) {
      visit(path, depth + 1, []);
      for (const name of place.names()) visit(join(path, name), depth, [...ancestors, place.real]);
    }
  };
  visit(pattern.startsWith("/") ? "/" : ".", 0, []);
  return found;
}

export const fileFunctions = {
  abspath: pathFunction((path, context) => resolve(context.workingDirectory, path)),
  basename: pathFunction((path) => basename(path) || (path === "" ? "." : "/")),
  dirname: pathFunction((path) => withoutTrailingSlash(normalize(path.slice(0, path.lastIndexOf("/") + 1)))),
  pathexpand: pathFunction(expandHome),
  file: pathFunction(readFileText, param.lateMarkedString),
  filebase64: pathFunction((path, context) => readFileBytes(path, context).toString("base64"), param.lateMarkedString),

  fileexists: defineFunction({
    params: { path: param.lateMarkedString },
    returns: types.bool,
    run({ path }, { context }) {
      const file = locateFile(path, context);
      const stats = file.stats();
      if (stats !== undefined && !stats.isFile()) throw file.refuse("it is not a regular file");
      return stats !== undefined;
    },
  }),

  fileset: defineFunction({
    params: { path: param.string, pattern: param.string },
    returns: types.set(types.string),
    run({ path, pattern }, { context }) {
      const from = (to: string): string => resolve(context.workingDirectory, to);
      const files = expandBraces(withoutTrailingSlash(join(path, pattern))).flatMap((one) => [
        ...findFiles(one, context),
      ]);
      const names = files.map((file) => stringValue(relative(from(path), from(file)) || "."));
      return setValue(types.string, names);
    },
  }),
} satisfies FunctionTable;
