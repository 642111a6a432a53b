// Words for what changed in a stored object besides its attributes, which every view of a state's history shares.

/** By their names in a state file. Any other name is plain enough as it is. */
const NOUNS = new Map([
  ["schema_version", "schema version"],
  ["sensitive_attributes", "list of sensitive attributes"],
  ["private", "provider's private data"],
  ["unknown_fields", "fields from a newer CLI"],
]);

/** `tainted` is the object's status after the change. */
export function metadataRemarks(metadata: readonly string[], tainted: boolean): string[] {
  return metadata.map((name) => {
    if (name === "status") return tainted ? "became tainted" : "no longer tainted";
    return `its ${NOUNS.get(name) ?? name} changed`;
  });
}
