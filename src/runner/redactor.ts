import type { EngineEvent } from "../engine/observer.js";
import type { DiagnosticDocument } from "../language/syntax/diagnostic-document.js";

/** Anything shorter would blot out ordinary words and numbers, and so give itself away. */
const shortestSecret = 4;
const shortestLine = 8;
/** A run's own `env` has no flag for this, and is where CI puts its credentials. */
const secretName = /^(?!TF_VAR_).*(PASSW(OR)?D|SECRET|TOKEN|CREDENTIALS|KEY)$/i;
const placeholder = "(sensitive value)";

/** The last line of defence: the engine keeps secrets out of its own text, but providers and commands echo them. */
export class Redactor {
  /** By their first characters, so that the cost does not grow with the number of secrets. */
  private readonly secrets = new Map<string, Set<string>>();

  add(secret: string): void {
    // Output arrives a line at a time, and messages quote.
    const lines = secret.split("\n").map((line) => line.trim());
    const longLines = lines.filter((line) => line.length >= shortestLine);
    for (const form of [secret, secret.trim(), JSON.stringify(secret).slice(1, -1), ...longLines]) {
      if (form.length < shortestSecret) continue;
      const start = form.slice(0, shortestSecret);
      this.secrets.set(start, (this.secrets.get(start) ?? new Set()).add(form));
    }
  }

  text(text: string): string {
    if (this.secrets.size === 0) return text;
    let result = "";
    let hiddenUntil = 0;
    for (let at = 0; at + shortestSecret <= text.length; at++) {
      for (const secret of this.secrets.get(text.slice(at, at + shortestSecret)) ?? []) {
        if (at + secret.length <= hiddenUntil || !text.startsWith(secret, at)) continue;
        if (at >= hiddenUntil) result += text.slice(hiddenUntil, at) + placeholder;
        hiddenUntil = at + secret.length;
      }
    }
    return result + text.slice(hiddenUntil);
  }

  /** Addresses are left alone, here and in diagnostics: they are in the state, and clients match on them. */
  event(event: EngineEvent): EngineEvent {
    return { ...event, message: this.text(event.message) };
  }

  diagnostic(document: DiagnosticDocument): DiagnosticDocument {
    const redacted = { ...document, summary: this.text(document.summary), detail: this.text(document.detail) };
    const { snippet } = document;
    const code = snippet && this.text(snippet.code);
    if (!snippet || code === undefined || code === snippet.code) return redacted;
    const highlight = { highlight_start_offset: 0, highlight_end_offset: Buffer.byteLength(code) };
    return { ...redacted, snippet: { ...snippet, code, ...highlight } };
  }
}

/** A redactor of the settings that are flagged or named as secrets, as they were written. */
export function redactorOf(request: {
  readonly env: readonly { readonly name: string; readonly value: string; readonly sensitive: boolean }[];
  readonly variables: readonly { readonly text: string; readonly sensitive: boolean }[];
  readonly credentials?: readonly { readonly token: string }[] | undefined;
}): Redactor {
  const redactor = new Redactor();
  for (const { name, value, sensitive } of request.env) {
    if (sensitive || (secretName.test(name) && value.length >= shortestLine)) redactor.add(value);
  }
  for (const { token } of request.credentials ?? []) redactor.add(token);
  for (const { text, sensitive } of request.variables) if (sensitive) redactor.add(text);
  return redactor;
}
