import { freePort, TestProcess } from "./process.js";
import { tool } from "./toolchain.js";

export interface Moto {
  /** Points the AWS provider at the emulator. */
  readonly env: Record<string, string>;
  stop(): Promise<void>;
}

/** Starts the moto AWS emulator on loopback. */
export async function startMoto(): Promise<Moto> {
  const port = await freePort();
  const server = new TestProcess(tool("moto_server"), ["-H", "127.0.0.1", "-p", String(port)], {
    env: { ...process.env, MOTO_IAM_LOAD_MANAGED_POLICIES: "true", AWS_EC2_METADATA_DISABLED: "true" },
  });
  await server.until("moto is ready", () => server.output.includes("Running on"));
  return {
    env: {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_REGION: "eu-west-1",
      AWS_EC2_METADATA_DISABLED: "true",
    },
    async stop() {
      await server.stop();
    },
  };
}
