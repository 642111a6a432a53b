import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import ssh2 from "ssh2";
import { freePort, TestProcess } from "../../support/process.js";
import { temporaryDirectory, writeFiles } from "../../support/temporary.js";
import { tool } from "../../support/toolchain.js";

export interface Sshd {
  readonly port: number;
  readonly user: string;
  /** Public keys of two types. */
  readonly hostKeys: readonly string[];
  readonly process: TestProcess;
}

/** OpenSSH on loopback, for the holders of these keys. */
export async function startSshd(authorizedKeys: readonly string[]): Promise<Sshd> {
  const port = await freePort();
  const hostKeys = [
    ssh2.utils.generateKeyPairSync("ecdsa", { bits: 256 }),
    ssh2.utils.generateKeyPairSync("rsa", { bits: 2048 }),
  ];
  const directory = temporaryDirectory({ authorized: authorizedKeys.join("\n") });
  for (const [index, key] of hostKeys.entries())
    writeFileSync(join(directory, `host${index}`), key.private, { mode: 0o600 });
  writeFiles(directory, {
    passwd: `tester:x:1000:1000::${directory}:/bin/sh\n`,
    group: "tester:x:1000:\n",
    config: `ListenAddress 127.0.0.1:${port}
      HostKey ${directory}/host0
      HostKey ${directory}/host1
      AuthorizedKeysFile ${directory}/authorized
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      StrictModes no
      PidFile none
    `,
  });
  const sshd = ["-D", "-e", "-f", join(directory, "config")];
  // As root, sshd needs an account and a directory of its own on the machine, so it runs as a user in a namespace.
  const isRoot = userInfo().uid === 0;
  const namespace = `--unshare-user --die-with-parent --uid 1000 --gid 1000 --bind / / --dev /dev`.split(" ");
  const accounts = ["passwd", "group"].flatMap((name) => ["--ro-bind", join(directory, name), `/etc/${name}`]);
  const server = isRoot
    ? new TestProcess(tool("bwrap"), [...namespace, ...accounts, tool("sshd"), ...sshd])
    : new TestProcess(tool("sshd"), sshd);
  await server.until("sshd listens", () => server.output.includes("Server listening"));
  return {
    port,
    user: isRoot ? "tester" : userInfo().username,
    hostKeys: hostKeys.map((key) => key.public),
    process: server,
  };
}
