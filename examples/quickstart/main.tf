# A network and the services on it, made of terraform_data alone, so that it needs no provider and no account.

variable "release" {
  description = "Changing it replaces each service, starting the new one before the old one stops."
  type        = number
  default     = 1
}

variable "services" {
  description = "The port of each service."
  type        = map(number)
  default     = { api = 8443, web = 443 }

  validation {
    condition     = alltrue([for port in var.services : port > 0 && port < 65536])
    error_message = "A port is between 1 and 65535."
  }
}

locals {
  range = "10.0.0.0/16"
}

resource "terraform_data" "network" {
  input = local.range
}

resource "terraform_data" "service" {
  for_each         = var.services
  triggers_replace = var.release

  input = {
    address = cidrhost(terraform_data.network.output, 10 + index(keys(var.services), each.key))
    port    = each.value
  }

  lifecycle {
    create_before_destroy = true
  }
}

output "endpoints" {
  value = { for name, service in terraform_data.service : name => "${service.output.address}:${service.output.port}" }
}

output "release" {
  value = var.release
}
