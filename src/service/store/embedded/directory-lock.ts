import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SettingError } from "../../../sources/setting-reader.js";

/** Two processes would corrupt one embedded database, and PGlite does not check. The result unlocks. */
export function lockDirectory(directory: string): () => void {
  const file = join(directory, "database.lock");
  if (existsSync(file)) {
    const holder = readFileSync(file, "utf8");
    const pid = Number.parseInt(holder, 10);
    if (pid > 0 && identify(pid) === holder) {
      throw new SettingError(
        `Process ${pid} is already using the data directory ${directory}. Stop it, or set another PLINTH_DATA_DIR.`,
      );
    }
    rmSync(file, { force: true });
  }
  writeFileSync(file, identify(process.pid) ?? "", { flag: "wx" });
  return () => rmSync(file, { force: true });
}

/** Names a live process. Ids are reused, in containers above all, so the start time is added where it is known. */
function identify(pid: number): string | undefined {
  try {
    if (!existsSync("/proc/self/stat")) return process.kill(pid, 0) && `${pid}`;
    const status = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = status.slice(status.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : `${pid} ${fields[19]}`;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM" ? `${pid}` : undefined;
  }
}
