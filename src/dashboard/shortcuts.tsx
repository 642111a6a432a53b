import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Dialog } from "./components/dialog.js";
import { Icon } from "./components/icon.js";
import { Facts } from "./components/table.js";
import { useMayDecide } from "./permissions.js";

interface Shortcut {
  /** Pressed one after the other. */
  readonly keys: string;
  readonly effect: string;
  readonly perform: () => void;
}

// No shortcut approves or stops anything: a stray key must be harmless.
const navigation: readonly Shortcut[] = [
  { keys: "g w", effect: "Go to the workspaces", perform: () => location.assign("#/workspaces") },
  { keys: "g r", effect: "Go to the runs", perform: () => location.assign("#/runs") },
  { keys: "g s", effect: "Search for resources", perform: () => location.assign("#/resources") },
  { keys: "g m", effect: "Go to what waits for me", perform: () => location.assign("#/waiting") },
  { keys: "/", effect: "Filter this page", perform: () => find("input[type=search]")[0]?.focus() },
  { keys: "j", effect: "Next row", perform: () => focusRow(1) },
  { keys: "k", effect: "Previous row", perform: () => focusRow(-1) },
];

function find(selector: string): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>(`main ${selector}`)];
}

function focusRow(step: number): void {
  const rows = find("[data-row]");
  const current = rows.findIndex((row) => row.matches(":focus"));
  rows[current < 0 ? 0 : current + step]?.focus();
}

function isForPage({ ctrlKey, metaKey, altKey, target }: KeyboardEvent): boolean {
  const typing = target instanceof Element && target.matches("input, select, textarea");
  return !(ctrlKey || metaKey || altKey || typing || document.querySelector("dialog[open]"));
}

/** Listens for the shortcuts, and shows the button that lists them. */
export function Shortcuts(): VNode {
  const [open, setOpen] = useState(false);
  const mayDecide = useMayDecide();
  const offered = navigation.filter(({ keys }) => mayDecide || keys !== "g m");
  const shortcuts = [...offered, { keys: "?", effect: "Show this list", perform: () => setOpen(true) }];

  useLayoutEffect(() => {
    let before = "";
    function press(event: KeyboardEvent): void {
      if (!isForPage(event)) return;
      const match = shortcuts.find(({ keys }) => keys === event.key || keys === `${before} ${event.key}`);
      before = event.key;
      if (match === undefined) return;
      event.preventDefault();
      match.perform();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  const label = "Keyboard shortcuts";
  const caps = (keys: string): VNode[] => keys.split(" ").map((key) => <kbd key={key}>{key}</kbd>);
  return (
    <>
      <button
        type="button"
        class="button quiet wide-only"
        title={label}
        aria-label={label}
        onClick={() => setOpen(true)}
      >
        <Icon name="keyboard" />
      </button>
      {open && (
        <Dialog title={label} onClose={() => setOpen(false)}>
          <Facts
            facts={shortcuts.map(({ keys, effect }) => [
              effect,
              <span key={keys} class="row">
                {caps(keys)}
              </span>,
            ])}
          />
        </Dialog>
      )}
    </>
  );
}
