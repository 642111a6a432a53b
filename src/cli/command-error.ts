/** Ends the command with exit code 1. The message names the cause and the remedy, and is printed alone. */
export class CommandError extends Error {
  override readonly name = "CommandError";
}
