export type Edit = "same" | "create" | "delete" | "update";

/** How one value changes, in the terms in which it is printed. */
export type Difference = Shape & {
  readonly edit: Edit;
  readonly forcesReplacement?: boolean;
};

type Shape =
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "unknown" }
  | { readonly kind: "sensitive"; readonly notice: string | undefined }
  | {
      readonly kind: "lines";
      readonly lines: readonly { readonly edit: Edit; readonly text: string }[];
      readonly texts: Texts;
      /** Names a change that the lines cannot show. */
      readonly remark?: string | undefined;
    }
  /** A string that holds JSON. If the string changes and `inner` does not, only the layout has. */
  | { readonly kind: "json"; readonly inner: Difference; readonly texts?: Texts | undefined }
  /** Printed as `from -> to`. */
  | { readonly kind: "transition"; readonly from: Difference; readonly to: Difference }
  | { readonly kind: "sequence"; readonly ordered: boolean; readonly elements: readonly Difference[] }
  | { readonly kind: "mapping"; readonly style: MappingStyle; readonly entries: ReadonlyMap<string, Difference> }
  | {
      readonly kind: "block";
      readonly attributes: ReadonlyMap<string, Difference>;
      readonly blocks: readonly NestedDifference[];
    };

/** The two sides of a string of several lines, exactly. What is printed is indented and escaped, so it cannot be copied. */
export interface Texts {
  readonly before?: string | undefined;
  readonly after?: string | undefined;
}

/** "attributes" is an object that a schema describes, where null means that an attribute is absent. */
export type MappingStyle = "map" | "object" | "attributes";

export interface NestedDifference {
  readonly name: string;
  readonly label: string | undefined;
  readonly difference: Difference;
}

/** The edit of a container, from whether each side exists and from the edits of its parts. */
export function editOf(before: unknown, after: unknown, parts: Iterable<{ readonly edit: Edit }>): Edit {
  if (before === undefined) return "create";
  if (after === undefined) return "delete";
  for (const { edit } of parts) if (edit !== "same") return "update";
  return "same";
}
