// The yardstick for polling: a fastify route that does nothing but one query.
import Fastify from "fastify";
import pg from "pg";

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
const app = Fastify();
app.get<{ Params: { id: string } }>("/v1/runs/:id", async ({ params }) => {
  return (await pool.query("select id, status from runs where id = $1", [params.id])).rows[0];
});
await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT) });
console.log("listening");
