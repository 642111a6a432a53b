required_providers {
  terraform = { source = "terraform.io/builtin/terraform" }
}

provider "terraform" "main" {}

variable "domain" {
  type = string
}

variable "sites" {
  type = set(string)
}

component "zone" {
  source    = "./zone"
  inputs    = { domain = var.domain }
  providers = { terraform = provider.terraform.main }
}

# The zone's name is known only after its apply, and still both components are done in one round.
component "site" {
  for_each  = var.sites
  source    = "./site"
  inputs    = { name = each.key, zone = component.zone.name }
  providers = { terraform = provider.terraform.main }
}

output "urls" {
  type  = map(string)
  value = { for name, site in component.site : name => site.url }
}
