/** The variables that turn the providers' log on. They change nothing else about a run. */
export function isLogVariable(name: string): boolean {
  return /^TF_LOG(_PROVIDER(_[A-Z0-9_]+)?)?$/.test(name);
}
