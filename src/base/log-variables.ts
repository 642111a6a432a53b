/** The variables that turn the providers' log on. A plan is the same without them. */
export function isLogVariable(name: string): boolean {
  return /^TF_LOG(_PROVIDER(_[A-Z0-9_]+)?)?$/.test(name);
}
