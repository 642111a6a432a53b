variable "name" {
  type = string
}

variable "zone" {
  type = string
}

resource "terraform_data" "record" {
  input = "${var.name}.${var.zone}"
}

output "url" {
  value = "https://${terraform_data.record.output}"
}
