import type { VNode } from "preact";
import type { Token } from "../../index.js";
import { Badge } from "../components/badge.js";
import { ItemList, ItemName } from "../components/item-list.js";
import type { Column } from "../components/table.js";
import { Ago } from "../components/time.js";
import { Words } from "../components/words.js";
import { useFilters } from "../filters.js";
import { formatTime, isFuture } from "../format.js";
import { NameField, ScopesField, WorkspacesField } from "../forms/common-fields.js";
import { useDraft } from "../forms/draft.js";
import { Check, Select } from "../forms/fields.js";
import type { NewSecret } from "../forms/secret.js";
import { destructive, TaskDialog } from "../forms/task.js";
import type { Scope } from "../permissions.js";
import { useSignedIn } from "../sign-in-context.js";

function isLive({ revokedAt, expiresAt }: Token): boolean {
  return revokedAt === null && (expiresAt === null || isFuture(expiresAt));
}

const columns: readonly Column<Token>[] = [
  {
    title: "Name",
    width: "22%",
    cell: ({ name, owner, fromSettings }) => (
      <ItemName name={name}>{fromSettings ? "From the service's settings" : owner && `Acts as ${owner.name}`}</ItemName>
    ),
  },
  { title: "Scopes", cell: ({ actions }) => <Words words={actions} /> },
  { title: "Workspaces", cell: ({ workspaces }) => <Words words={workspaces} /> },
  { title: "Created", width: "11%", cell: ({ createdAt }) => <Ago time={createdAt} /> },
  {
    title: "Ends",
    width: "17%",
    cell(token) {
      if (!isLive(token)) return <Badge label={token.revokedAt ? "Revoked" : "Expired"} tone="plain" icon="dash" />;
      return token.expiresAt ? formatTime(token.expiresAt) : "Never";
    },
  },
];

export function Tokens(): VNode {
  const { client, token: own } = useSignedIn();
  const [{ owner, ended }, setFilters] = useFilters("owner", "ended");
  const consequence = ({ id, owner }: Token): string =>
    [
      "Whatever uses it is refused from now on.",
      owner && "So are the tokens that were made with it.",
      id === own.id && "You are signed in with it, and will be signed out.",
    ]
      .filter(Boolean)
      .join(" ");
  return (
    <ItemList<Token>
      plural="tokens"
      items={({ query, signal }) => client.items("listTokens", { query: { ...query, owner }, signal })}
      inputs={[owner]}
      nameOf={({ name }) => name}
      keyOf={({ id }) => id}
      wordsOf={({ id, owner, actions, workspaces }) => [id, owner?.name ?? "", ...actions, ...workspaces]}
      keeps={(token) => ended !== undefined || isLive(token)}
      filters={
        <>
          <Check
            label="Show revoked and expired"
            name="ended"
            value={ended !== undefined}
            onChange={(on) => setFilters({ ended: on ? "true" : undefined })}
          />
          {owner && (
            <button type="button" class="button" onClick={() => setFilters({ owner: undefined })}>
              Show everyone's
            </button>
          )}
        </>
      }
      columns={columns}
      create={{ label: "New token", dialog: <TokenForm /> }}
      tasks={(token) => [
        isLive(token) &&
          !token.fromSettings &&
          destructive("Revoke", `the token ${token.name}`, consequence(token), () =>
            client.call("revokeToken", { params: { tokenId: token.id } }),
          ),
      ]}
    >
      A token lets the command, or a program of yours, call the API.
    </ItemList>
  );
}

const lifetimes = {
  1: "In a day",
  7: "In a week",
  30: "In 30 days",
  90: "In 90 days",
  365: "In a year",
  never: "Never",
};
const dayMilliseconds = 86_400_000;

function TokenForm(): VNode {
  const { client, token: own } = useSignedIn();
  const isPersonal = own.principal.kind === "person";
  const [{ days, ...draft }, bind] = useDraft({
    name: "",
    actions: ["read"] as readonly Scope[],
    workspaces: [] as readonly string[],
    days: "90",
  });
  async function create(showSecret: (secret: NewSecret) => void): Promise<void> {
    const end = days !== "never" && { expiresAt: new Date(Date.now() + Number(days) * dayMilliseconds).toISOString() };
    const { name, token } = await client.call("createToken", { body: { ...draft, ...end } });
    showSecret({ title: `The token ${name}`, value: token, use: "The command reads it from PLINTH_TOKEN." });
  }
  return (
    <TaskDialog title="New token" label="Create" perform={create}>
      {isPersonal && <p>It acts as you, also in approvals, and can never do more than you can.</p>}
      <NameField {...bind("name")} />
      <ScopesField offers={(scope) => !isPersonal || own.actions.includes(scope)} {...bind("actions")} />
      <WorkspacesField {...bind("workspaces")} />
      <Select<string> label="Expires" options={lifetimes} {...bind("days")} />
    </TaskDialog>
  );
}
