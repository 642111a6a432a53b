import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

const shownMilliseconds = 2000;

export function Copy({ text, label = "Copy" }: { text: string; label?: string }): VNode {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    const timer = outcome === undefined ? undefined : setTimeout(() => setOutcome(undefined), shownMilliseconds);
    return () => clearTimeout(timer);
  }, [outcome]);
  const copy = async (): Promise<void> => setOutcome((await copyText(text)) ? "Copied" : "Could not copy");
  return (
    <button type="button" class="button copy" aria-live="polite" onClick={copy}>
      {outcome ?? label}
    </button>
  );
}

/** Resolves to whether the browser allowed it. */
export async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that is served over plain HTTP has no `clipboard`, except on loopback. It may still answer a copy event.
    const provide = (event: ClipboardEvent): void => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", provide);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", provide);
    return copied;
  }
}
