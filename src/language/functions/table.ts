import { assumptionFunctions } from "./assumptions.js";
import { conversionFunctions } from "./conversions.js";
import { cryptoFunctions } from "./crypto.js";
import { encodingFunctions } from "./encodings.js";
import { fileFunctions } from "./files.js";
import { formatFunctions } from "./formatting.js";
import type { FunctionDefinition } from "./function.js";
import { listFunctions } from "./lists.js";
import { mapFunctions } from "./maps.js";
import { networkFunctions } from "./network.js";
import { numberFunctions } from "./numbers.js";
import { regexpFunctions } from "./regexps.js";
import { searchFunctions } from "./searching.js";
import { serializationFunctions } from "./serialization.js";
import { setFunctions } from "./sets.js";
import { stringFunctions } from "./strings.js";
import { templateFunctions } from "./templates.js";
import { timeFunctions } from "./time.js";

/** By name, without `core::`. The evaluator has `try`, `can` and `convert`, whose arguments are not values. */
export const builtinFunctions: ReadonlyMap<string, FunctionDefinition> = new Map(
  [
    assumptionFunctions,
    conversionFunctions,
    cryptoFunctions,
    encodingFunctions,
    fileFunctions,
    formatFunctions,
    listFunctions,
    mapFunctions,
    networkFunctions,
    numberFunctions,
    regexpFunctions,
    searchFunctions,
    serializationFunctions,
    setFunctions,
    stringFunctions,
    templateFunctions,
    timeFunctions,
  ].flatMap((table) => Object.entries(table)),
);
