export const STACK_FILE = /^[^.].*\.(tfcomponent|tfstack)\.(hcl|json)$/s;
export const DEPLOYMENT_FILE = /^[^.].*\.tfdeploy\.(hcl|json)$/s;

export function isStackFile(name: string): boolean {
  return STACK_FILE.test(name) || DEPLOYMENT_FILE.test(name);
}
