# terraform_data stands in for a cloud's resources, so that the example needs no account.

variable "environment" {
  type = string
}

variable "cidr" {
  type = string
}

resource "terraform_data" "vpc" {
  triggers_replace = {
    name = "${var.environment}-vpc"
    cidr = var.cidr
  }
}

resource "terraform_data" "subnet" {
  count = 2

  triggers_replace = {
    vpc_id = terraform_data.vpc.id
    cidr   = cidrsubnet(var.cidr, 8, count.index)
  }
}

output "vpc_id" {
  value = terraform_data.vpc.id
}

output "subnet_ids" {
  value = terraform_data.subnet[*].id
}
