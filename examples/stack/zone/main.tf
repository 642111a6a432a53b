variable "domain" {
  type = string
}

resource "terraform_data" "zone" {
  input = var.domain
}

output "name" {
  value = terraform_data.zone.output
}
