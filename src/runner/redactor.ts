import { proxySecrets } from "../base/proxy-variables.js";
import type { EngineEvent } from "../engine/observer.js";
import { type DiagnosticDocument, SNIPPET_REACH } from "../language/syntax/diagnostic-document.js";
import { CUT } from "../providers/redaction/cuts.js";
import { Secrets } from "../providers/redaction/secrets.js";

/** A name is only a hint, so a short value under it is taken for an ordinary setting. */
const shortestNamedSecret = 8;
/** A run's own `env` has no flag for this, and is where CI puts its credentials. */
const secretName = /^(?!TF_VAR_).*(PASSW(OR)?D|SECRET|TOKEN|CREDENTIALS|KEY)$/i;

/** The last line of defence: the engine keeps secrets out of its own text, but providers and commands echo them. */
export class Redactor {
  private readonly secrets = new Secrets();

  add(secret: string): void {
    this.secrets.add(secret);
  }

  text(text: string): string {
    return this.secrets.hide(text);
  }

  /** Addresses are left alone, here and in diagnostics: they are in the state, and clients match on them. */
  event(event: EngineEvent): EngineEvent {
    return { ...event, message: this.text(event.message) };
  }

  diagnostic(document: DiagnosticDocument): DiagnosticDocument {
    const redacted = { ...document, summary: this.text(document.summary), detail: this.text(document.detail) };
    const { snippet } = document;
    if (!snippet) return redacted;
    const code = this.code(snippet.code);
    const highlight = { highlight_start_offset: 0, highlight_end_offset: Buffer.byteLength(code) };
    const context = snippet.context && this.text(snippet.context);
    const values = snippet.values.map(({ traversal, statement }) => ({
      traversal: this.text(traversal),
      statement: this.text(statement),
    }));
    return { ...redacted, snippet: { ...snippet, context, code, values, ...(code !== snippet.code && highlight) } };
  }

  /** A long snippet has been cut out of its line, perhaps in the middle of a secret. */
  private code(code: string): string {
    return code.length < SNIPPET_REACH ? this.text(code) : this.text(CUT + code + CUT).slice(CUT.length, -CUT.length);
  }
}

/** A redactor of the settings that are flagged or named as secrets, as they were written, and of proxies' passwords. */
export function redactorOf(request: {
  readonly env: readonly { readonly name: string; readonly value: string; readonly sensitive: boolean }[];
  readonly variables: readonly { readonly text: string; readonly sensitive: boolean }[];
  readonly credentials?: readonly { readonly token: string }[] | undefined;
  readonly baseEnv?: Readonly<Record<string, string>>;
}): Redactor {
  const redactor = new Redactor();
  for (const { name, value, sensitive } of request.env) {
    if (sensitive || (secretName.test(name) && value.length >= shortestNamedSecret)) redactor.add(value);
    for (const secret of proxySecrets({ [name]: value })) redactor.add(secret);
  }
  for (const secret of proxySecrets(request.baseEnv ?? {})) redactor.add(secret);
  for (const { token } of request.credentials ?? []) redactor.add(token);
  for (const { text, sensitive } of request.variables) if (sensitive) redactor.add(text);
  return redactor;
}
