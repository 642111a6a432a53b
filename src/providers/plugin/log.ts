// A plugin logs to its stderr, as JSON or as text. The CLIs keep the entries from some level up, and so does this.

const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"] as const;
type Level = (typeof LEVELS)[number];

const TEXT_ENTRY = /^(?:\d{4}[/-]\d\d[/-]\d\d[ T]\S+ )?\[(TRACE|DEBUG|INFO|WARN|ERROR)\] */;

export function ownLogVariable(name: string): string {
  return `TF_LOG_PROVIDER_${name.toUpperCase().replaceAll("-", "_")}`;
}

/** For the provider type `name`; undefined if its log is off. As in the CLIs, a word that is no level means TRACE. */
export function logLevel(name: string, env: Readonly<Record<string, string>>): Level | undefined {
  const word = (env[ownLogVariable(name)] || env.TF_LOG_PROVIDER || env.TF_LOG || "OFF").toUpperCase();
  return word === "OFF" ? undefined : (levelNamed(word) ?? "TRACE");
}

function levelNamed(word: unknown): Level | undefined {
  return LEVELS.find((level) => level === String(word).toUpperCase());
}

/** Gives the function that takes each line of one process's stderr. */
export function logReader(name: string, least: Level, keep: (line: string) => void): (line: string) => void {
  // A text entry can span lines, and nothing marks its end. What comes before any entry is kept.
  let level: Level = "ERROR";
  return (line) => {
    const entry = jsonEntry(line) ?? textEntry(line);
    if (/^(panic|fatal error): /.test(line)) level = "ERROR";
    level = entry?.level ?? level;
    if (LEVELS.indexOf(level) < LEVELS.indexOf(least)) return;
    keep(entry ? `${new Date().toISOString()} [${level}] provider.${name}: ${entry.text}` : line);
  };
}

interface Entry {
  readonly level: Level;
  readonly text: string;
}

function textEntry(line: string): Entry | undefined {
  const [start, word] = TEXT_ENTRY.exec(line) ?? [];
  const level = levelNamed(word);
  return level && { level, text: line.slice(start?.length) };
}

function jsonEntry(line: string): Entry | undefined {
  if (!line.startsWith("{")) return undefined;
  try {
    const { "@level": word, "@message": message, "@timestamp": _, ...fields } = JSON.parse(line);
    const level = levelNamed(word);
    const pairs = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
    return level && { level, text: `${message}${pairs.length > 0 ? ":" : ""}${pairs.join("")}` };
  } catch {
    // An overlong line comes in pieces.
    return undefined;
  }
}
