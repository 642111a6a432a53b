import { defineConfig } from "vitest/config";

// No global setup: each file starts the servers that it needs, so that one file runs at once.
export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Limits for a hang, not for speed: many tests start real servers and providers.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    env: { CHECKPOINT_DISABLE: "1", AWS_EC2_METADATA_DISABLED: "true" },
  },
});
