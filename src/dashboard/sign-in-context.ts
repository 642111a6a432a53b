import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { ApiError, type Client, ConnectionError, createClient, type Reply } from "../index.js";
import { lastingStorage, tabStorage } from "./storage.js";

export interface SignedIn {
  readonly client: Client;
  readonly token: Reply<"getOwnToken">;
}

export const SignedInContext = createContext<SignedIn | undefined>(undefined);

export function useSignedIn(): SignedIn {
  const signedIn = useContext(SignedInContext);
  if (signedIn === undefined) throw new Error("A page was rendered before the sign-in.");
  return signedIn;
}

/** The page is served at the service's root, wherever a proxy has put that. */
const serviceUrl = location.origin + location.pathname.replace(/\/+$/, "");

/** Services behind different prefixes of one origin share a storage. */
const storageKey = `plinth.token ${serviceUrl}`;

export function storedSecret(): string | undefined {
  return tabStorage.getItem(storageKey) ?? lastingStorage.getItem(storageKey) ?? undefined;
}

export function storeSecret(secret: string, remember: boolean): void {
  (remember ? lastingStorage : tabStorage).setItem(storageKey, secret);
}

export function forgetSecret(): void {
  for (const storage of [tabStorage, lastingStorage]) storage.removeItem(storageKey);
}

export interface SignInStatus {
  /** Null if the service has no issuer, and takes only tokens. */
  readonly signInUrl: string | null;
  /** The cookie itself is hidden from scripts. */
  readonly hasSession: boolean;
}

export async function readSignInStatus(signal: AbortSignal): Promise<SignInStatus> {
  const response = await fetch(`${serviceUrl}/auth/status`, { signal }).catch((cause: unknown) => {
    throw new ConnectionError(serviceUrl, cause);
  });
  if (!response.ok) throw new ApiError(`${serviceUrl} answered ${response.status}.`, response.status);
  return response.json();
}

/** With a token's secret, or with null for the browser's session. `onRejected` hears that the service no longer accepts it. */
export async function signIn(secret: string | null, onRejected?: () => void): Promise<SignedIn> {
  if (secret !== null && !/^[!-~]+$/.test(secret)) {
    throw new Error("A token has only ASCII letters, digits and signs, and no spaces.");
  }
  const client = createClient({
    url: serviceUrl,
    token: secret,
    // A page says at once that the service is away, and asks again by itself.
    retrySeconds: 0,
    async fetch(url, request) {
      const response = await fetch(url, request);
      if (response.status === 401) onRejected?.();
      return response;
    },
  });
  const token = await client.call("getOwnToken");
  if (!token.session && !token.actions.includes("read")) {
    throw new Error(`The token "${token.name}" lacks the "read" scope.`);
  }
  return { client, token };
}

/** Tells the other tabs what has been signed out, so that none goes on showing what it has loaded. */
const signOuts = new BroadcastChannel(`plinth.sign-out ${serviceUrl}`);

/** All tabs share the one session, but each may have a token of its own. */
function sharedBy({ token }: SignedIn): string {
  return token.session ? "session" : token.id;
}

/** Ends a session at the service. A pasted token may be in use elsewhere, so it is only forgotten. */
export async function signOut(signedIn: SignedIn): Promise<void> {
  if (signedIn.token.session) await signedIn.client.call("signOut", { body: {} });
  signOuts.postMessage(sharedBy(signedIn));
}

/** The result stops listening. */
export function whenSignedOutElsewhere(signedIn: SignedIn, listener: () => void): () => void {
  const hear = ({ data }: MessageEvent): void => {
    if (data === sharedBy(signedIn)) listener();
  };
  signOuts.addEventListener("message", hear);
  return () => signOuts.removeEventListener("message", hear);
}
