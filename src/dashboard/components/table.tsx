import type { ComponentChildren, VNode } from "preact";

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ComponentChildren;
  /** A share of the table's width. */
  readonly width?: string;
  /** Left out on a narrow screen. */
  readonly minor?: boolean;
  /** Holds the row's buttons. Only a screen reader is given its title. */
  readonly buttons?: boolean;
}

interface Props<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string | number;
  /** On a narrow screen, each row becomes a block with a line for each column. */
  readonly stacked?: boolean;
  /** On a narrow screen, the first cell gets a line, and all others follow it untitled. For cells that explain themselves. */
  readonly flowing?: boolean;
}

export function Table<Row>({ label, columns, rows, keyOf, stacked, flowing }: Props<Row>): VNode {
  return (
    <div>
      <table aria-label={label} class={stacked ? "stacked" : flowing ? "flowing" : undefined}>
        <thead>
          <tr>
            {columns.map(({ title, width, minor, buttons }) => (
              <th key={title} scope="col" class={minor ? "wide-only" : undefined} style={{ width }}>
                {buttons ? <span class="unseen">{title}</span> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, cell, minor, buttons }, index) => (
                <td
                  key={title}
                  class={buttons ? "buttons" : minor ? "wide-only" : undefined}
                  data-title={stacked && index > 0 && !buttons ? title : undefined}
                >
                  {stacked ? <div>{cell(row)}</div> : cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Names and their values. A fact without a value is left out. */
export function Facts({ facts }: { facts: readonly (readonly [string, ComponentChildren])[] }): VNode {
  return (
    <dl class="facts">
      {facts.flatMap(([name, value]) =>
        value ? [<dt key={`name ${name}`}>{name}</dt>, <dd key={`value ${name}`}>{value}</dd>] : [],
      )}
    </dl>
  );
}
