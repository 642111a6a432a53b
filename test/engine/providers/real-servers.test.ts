import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { factoryOf, mirroredExecutable } from "../../providers/support.js";
import { query, startPostgres } from "../../support/postgres.js";
import { Project } from "./project.js";

async function projectWith(name: string): Promise<Project> {
  const address = `registry.opentofu.org/hashicorp/${name}`;
  return new Project(new Map([[address, await factoryOf(address, mirroredExecutable(name))]]));
}

test("the restapi provider manages an object on an HTTP server", async () => {
  const objects = new Map<string, string>();
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const path = request.method === "POST" ? `${request.url}/${JSON.parse(body).id}` : (request.url ?? "");
    if (request.method === "DELETE") objects.delete(path);
    else if (request.method !== "GET") objects.set(path, body);
    response.writeHead(request.method === "GET" && !objects.has(path) ? 404 : 200).end(objects.get(path) ?? "{}");
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const project = await projectWith("restapi");
  const source = (size: number): string => `
    provider "restapi" {
      uri                  = "http://127.0.0.1:${(server.address() as AddressInfo).port}"
      write_returns_object = true
    }
    resource "restapi_object" "a" {
      path = "/things"
      data = jsonencode({ id = "a", size = ${size} })
    }`;

  expect((await project.apply(source(1))).actions).toEqual({ "restapi_object.a": "create" });
  expect((await project.apply(source(1))).actions).toEqual({});
  expect((await project.apply(source(2))).actions).toEqual({ "restapi_object.a": "update" });
  expect([...objects]).toEqual([["/things/a", '{"id":"a","size":2}']]);
  objects.set("/things/a", '{"id":"a","size":9}');
  expect((await project.apply(source(2))).actions).toEqual({ "restapi_object.a": "update" });
  await project.apply(source(2), { mode: "destroy" });
  expect([objects.size, project.objects()]).toEqual([0, []]);
});

test("the postgresql provider, on the legacy SDK, manages objects in a database", async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const url = await postgres.createDatabase();
  const { username, password, port, pathname } = new URL(url);
  const project = await projectWith("postgresql");
  const header = `provider "postgresql" {
    host     = "127.0.0.1"
    port     = ${port}
    username = "${username}"
    password = "${password}"
    database = "${pathname.slice(1)}"
    sslmode  = "disable"
  }\n`;
  const source = (limit: number): string => `${header}
    resource "postgresql_role" "app" {
      name             = "app"
      password         = "hunter2"
      connection_limit = ${limit}
    }
    resource "postgresql_schema" "app" {
      name  = "app"
      owner = postgresql_role.app.id
    }
    resource "postgresql_grant" "app" {
      database    = "${pathname.slice(1)}"
      role        = "public"
      schema      = postgresql_schema.app.name
      object_type = "schema"
      privileges  = ["USAGE", "CREATE"]
    }`;
  const limits = (): Promise<unknown[]> => query(url, "select rolconnlimit from pg_roles where rolname = 'app'");

  await project.apply(source(1));
  expect(project.object("postgresql_role.app").sensitivePaths).toContainEqual([
    { kind: "attribute", name: "password" },
  ]);
  expect((await project.apply(source(1))).actions).toEqual({});
  await query(url, "alter role app connection limit 9");
  expect((await project.apply(source(2))).actions).toEqual({ "postgresql_role.app": "update" });
  expect(await limits()).toEqual([{ rolconnlimit: 2 }]);

  await query(url, "create role old");
  const imported =
    'resource "postgresql_role" "old" { name = "old" }\nimport {\nto = postgresql_role.old\nid = "old"\n}';
  await project.apply(`${source(2)}\n${imported}`);
  expect(project.attributes("postgresql_role.old").id).toBe("old");
  await project.apply(header);
  expect([await limits(), project.objects()]).toEqual([[], []]);
});
