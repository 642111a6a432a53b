/** Whether a module reads a file of this name. Both CLIs pass over hidden ones. */
export function isConfigurationName(name: string): boolean {
  return /^[^.].*\.(tf|tofu)(\.json)?$/s.test(name);
}
