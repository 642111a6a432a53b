terraform {
  required_providers {
    random = {
      source = "hashicorp/random"
    }
  }
}

variable "subnet_ids" {
  type = list(string)
}

variable "size" {
  type = string
}

resource "random_password" "admin" {
  length = 24
}

resource "terraform_data" "database" {
  input = {
    size       = var.size
    subnet_ids = var.subnet_ids
  }
}

output "address" {
  value = "${terraform_data.database.id}.db.internal"
}

output "password" {
  value     = random_password.admin.result
  sensitive = true
}
