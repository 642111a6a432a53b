// Measures how fast native syntax is parsed, on the text of the benchmark's own configurations.
import { parseFile } from "../src/language/syntax/parse.js";
import { workloads } from "./workloads.js";

const ROUNDS = 5;
const MEGABYTES = 20;

const texts = ["small", "aws", "modules"].flatMap((name) => Object.values(workloads[name]?.("salt", 20).files ?? {}));
const text = texts.join("\n").repeat(10);
const files = Math.ceil((MEGABYTES * 1e6) / text.length);
const speeds = Array.from({ length: ROUNDS }, () => {
  const start = performance.now();
  for (let file = 0; file < files; file++) {
    if (parseFile({ name: "main.tf", text }).diagnostics.length > 0) throw new Error("The sample does not parse.");
  }
  return (files * text.length) / 1e3 / (performance.now() - start);
});
console.log(`${speeds.toSorted((a, b) => a - b)[ROUNDS >> 1]?.toFixed(1)} MB/s`);
