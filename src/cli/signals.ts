const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Calls `listener` with the number of stop signals so far. Returns what restores the default behaviour. */
export function onStopSignal(listener: (count: number) => void): () => void {
  let count = 0;
  const handle = (): void => listener(++count);
  for (const signal of STOP_SIGNALS) process.on(signal, handle);
  return () => {
    for (const signal of STOP_SIGNALS) process.off(signal, handle);
  };
}

/** Resolves once a stop signal has come and `close` has ended. A second signal exits at once. */
export function closeOnSignal(server: { close(): Promise<void> }): Promise<void> {
  return new Promise((resolve) => {
    onStopSignal((count) => {
      if (count > 1) process.exit(1);
      if (process.stderr.isTTY) console.error("\nStopping once the runs in progress end. Ctrl-C again stops at once.");
      resolve(server.close());
    });
  });
}
