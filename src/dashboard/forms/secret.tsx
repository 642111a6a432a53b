import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { copyText } from "../components/copy.js";
import { Dialog } from "../components/dialog.js";

export interface NewSecret {
  readonly title: string;
  readonly value: string;
  /** Where it belongs. */
  readonly use: string;
}

/** The only place where a new secret is ever shown. Nothing keeps it once this closes. */
export function SecretDialog({ title, value, use, onClose }: NewSecret & { onClose: () => void }): VNode {
  const [outcome, setOutcome] = useState("");
  async function copy(): Promise<void> {
    const refused = "The browser does not let this page copy. Select the secret, and copy it yourself.";
    setOutcome((await copyText(value)) ? "Copied." : refused);
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <p>
        <strong>Copy it now. It is never shown again.</strong> {use}
      </p>
      <div class="field">
        <div class="row secret">
          <input
            type="text"
            readOnly
            autocomplete="off"
            aria-label="Secret"
            value={value}
            onFocus={(event) => event.currentTarget.select()}
          />
          <button type="button" class="button primary" onClick={copy}>
            Copy
          </button>
        </div>
        <p class="hint" role="status">
          {outcome}
        </p>
      </div>
    </Dialog>
  );
}
