// Each workload gives its files and the number of instances that the first plan must create.
// The salt differs on every repetition, so that no result can be reused.
import type { Files } from "../test/support/temporary.js";

export interface Workload {
  readonly files: Files;
  readonly instances: number;
}

export type WorkloadMaker = (salt: string, size: number) => Workload;

export const small: WorkloadMaker = (salt) => ({
  instances: 12,
  files: {
    "main.tf": `
resource "random_pet" "name" { prefix = "${salt}" }
resource "random_password" "user" {
  for_each = toset(["app", "report"])
  length   = 24
}
resource "tls_private_key" "site" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "site" {
  private_key_pem       = tls_private_key.site.private_key_pem
  validity_period_hours = 2400
  allowed_uses          = ["server_auth"]
  subject { common_name = "\${random_pet.name.id}.example.com" }
}
resource "null_resource" "subnet" {
  count    = 7
  triggers = { name = random_pet.name.id, range = cidrsubnet("10.0.0.0/16", 8, count.index) }
}
output "certificate" { value = tls_self_signed_cert.site.cert_pem }
`,
  },
});

/** Two large resources, each instance of one reading its twin in the other. */
const twins =
  (type: string, argument: string): WorkloadMaker =>
  (salt, size) => ({
    instances: size,
    files: {
      "main.tf": `
locals {
  # range gives at most 1,024 numbers.
  rows = flatten([for start in range(0, ${size / 20}, 1000) : range(start, min(start + 1000, ${size / 20}))])
  keys = toset(flatten([for i in local.rows : [for j in range(10) : "k\${i}-\${j}"]]))
}
resource "${type}" "a" {
  for_each = local.keys
  ${argument} = { name = "${salt}-\${each.key}" }
}
resource "${type}" "b" {
  for_each = local.keys
  ${argument} = { parent = ${type}.a[each.key].id }
}
output "total" { value = length(${type}.b) }
`,
    },
  });

/** Many calls of one module that does the kind of computing that real modules do. */
const modules: WorkloadMaker = (salt, size) => ({
  instances: size,
  files: {
    "main.tf": `
module "service" {
  source = "./service"
  count  = ${size / 5}
  name   = "${salt}-\${count.index}"
  range  = cidrsubnet("10.0.0.0/8", ${size > 20_480 ? 16 : 12}, count.index)
  tags   = { Team = "team-\${count.index % 7}", Stage = "prod" }
}
output "endpoints" { value = { for s in module.service : s.name => s.endpoint } }
`,
    "service/main.tf": `
variable "name" {
  type = string
  validation {
    condition     = can(regex("^[a-z0-9-]+$", var.name))
    error_message = "Use lower case."
  }
}
variable "range" { type = string }
variable "tags" { type = map(string) }
variable "ports" {
  type    = list(object({ port = number, protocol = optional(string, "tcp") }))
  default = [{ port = 80 }, { port = 443 }, { port = 53, protocol = "udp" }]
}
locals {
  tags    = merge(var.tags, { Name = title(replace(var.name, "-", " ")) })
  subnets = { for i, zone in ["a", "b", "c"] : zone => cidrsubnet(var.range, 4, i) }
  rules   = [for pair in setproduct(values(local.subnets), var.ports) : format("%s %s/%d", pair[0], pair[1].protocol, pair[1].port)]
}
resource "terraform_data" "network" { input = { range = var.range, tags = local.tags } }
resource "terraform_data" "subnet" {
  for_each = local.subnets
  input    = { network = terraform_data.network.id, range = each.value, tags = merge(local.tags, { Zone = each.key }) }
}
resource "terraform_data" "firewall" { input = jsonencode({ rules = local.rules, subnets = [for s in terraform_data.subnet : s.id] }) }
output "name" { value = var.name }
output "endpoint" { value = terraform_data.firewall.id }
`,
  },
});

const aws: WorkloadMaker = (salt) => ({
  instances: 10,
  files: {
    "main.tf": `
data "aws_caller_identity" "current" {}
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "${salt}", Account = data.aws_caller_identity.current.account_id }
}
resource "aws_subnet" "private" {
  count      = 6
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 8, count.index)
}
resource "aws_security_group" "web" {
  vpc_id = aws_vpc.main.id
  dynamic "ingress" {
    for_each = [80, 443]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = aws_subnet.private[*].cidr_block
    }
  }
}
data "aws_iam_policy_document" "assume" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}
resource "aws_iam_role" "web" {
  name               = "${salt}"
  assume_role_policy = data.aws_iam_policy_document.assume.json
}
resource "aws_ssm_parameter" "network" {
  name  = "/${salt}/network"
  type  = "String"
  value = aws_vpc.main.id
}
`,
  },
});

const lines = (size: number, line: (index: number) => string): string =>
  Array.from({ length: size }, (_, index) => line(index)).join("\n");

/** Each resource reads the one before it, so nothing can run side by side. */
const chain: WorkloadMaker = (salt, size) => {
  const input = (index: number): string => (index === 0 ? `"${salt}"` : `terraform_data.r${index - 1}.id`);
  const resource = (index: number): string => `resource "terraform_data" "r${index}" { input = ${input(index)} }`;
  return { instances: size, files: { "main.tf": lines(size, resource) } };
};

const locals: WorkloadMaker = (salt, size) => ({
  instances: 1,
  files: {
    "main.tf": `
locals {
l0 = 0
${lines(size, (index) => `l${index + 1} = local.l${index} + 1`)}
}
resource "terraform_data" "last" { input = "${salt}-\${local.l${size}}" }
`,
  },
});

const collections: WorkloadMaker = (salt, size) => ({
  instances: 1,
  files: {
    "main.tf": `
locals { keys = flatten([for i in range(${size / 100}) : [for j in range(100) : "${salt}-\${i}-\${j}"]]) }
resource "terraform_data" "sizes" {
  input = [
    length(distinct(concat(local.keys, local.keys))),
    length(setunion(local.keys, local.keys)),
    length(merge([for key in local.keys : { (key) = 1 }]...)),
    length([for key in local.keys : key if contains(local.keys, key)]),
    length(toset(local.keys)),
  ]
}
`,
  },
});

export const workloads: Readonly<Record<string, WorkloadMaker>> = {
  small,
  aws,
  builtin: twins("terraform_data", "input"),
  plugin: twins("null_resource", "triggers"),
  modules,
  chain,
  locals,
  collections,
};
