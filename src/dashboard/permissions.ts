import { matches } from "../base/wildcards.js";
import type { Token } from "../index.js";
import { useSignedIn } from "./sign-in-context.js";

export type Scope = Token["actions"][number];

/** Without a workspace, it asks about all of them, as what belongs to the whole service does. */
export type May = (scope: Scope, workspace?: string) => boolean;

/** Decides only what is offered. The service judges each request by itself. */
export function useMay(): May {
  const { grants } = useSignedIn().token;
  return (scope, workspace) =>
    grants
      .flatMap(({ actions, workspaces }) => (actions.includes(scope) ? workspaces : []))
      .some((pattern) => (workspace === undefined ? pattern === "*" : matches(pattern, workspace)));
}

/** Whether any plan can wait for the user's approval or override. */
export function useMayDecide(): boolean {
  const { actions } = useSignedIn().token;
  return actions.includes("apply") || actions.includes("override");
}
