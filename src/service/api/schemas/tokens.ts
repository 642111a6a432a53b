import Type from "typebox";
import { Id, List, Name, NamePatterns, Nullable, Strict, Time } from "./common.js";
import { Actions, PrincipalRef } from "./principals.js";

export const TokenRequest = Strict({
  name: Name,
  actions: Actions,
  workspaces: NamePatterns,
  expiresAt: Type.Optional(Type.String({ format: "date-time" })),
});

const tokenFields = {
  id: Id,
  name: Type.String(),
  actions: Actions,
  workspaces: NamePatterns,
  createdAt: Time,
  expiresAt: Nullable(Time),
  revokedAt: Nullable(Time),
  fromSettings: Type.Boolean({ description: "It is PLINTH_ADMIN_TOKEN, which cannot be revoked." }),
  owner: Nullable(Type.Object(PrincipalRef.properties, { description: "The person or the CI job as whom it acts." })),
};

export const Token = Type.Object(tokenFields, { title: "Token", description: "The token, without its secret." });
export type Token = Type.Static<typeof Token>;

export const OwnToken = Type.Object(
  {
    ...tokenFields,
    principal: PrincipalRef,
    teams: List(Type.String()),
    grants: List(Type.Object({ actions: Actions, workspaces: List(Type.String()) }), {
      description: "All that the token may do now: each grant allows each of its actions in each of its workspaces.",
    }),
    session: Type.Boolean({ description: "Whether it is a browser's session." }),
  },
  {
    description: "The calling token. For a person, `actions` and `workspaces` are those of all the `grants` together.",
  },
);

export const NewToken = Type.Object(
  { ...tokenFields, token: Type.String({ description: "The secret. It is shown only this once." }) },
  { description: "The token." },
);
