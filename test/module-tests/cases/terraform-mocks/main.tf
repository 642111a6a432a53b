variable "length" { default = 2 }
variable "keeper" { default = "a" }
resource "random_pet" "one" {
  length  = var.length
  keepers = { k = var.keeper }
}
resource "random_id" "many" {
  count       = 2
  byte_length = 2
}
data "local_file" "now" {
  for_each = toset(["a", "b"])
  filename = each.key
}
data "local_file" "later" {
  filename = random_pet.one.id
}
module "child" {
  source   = "./child"
  for_each = toset(["x", "y"])
}
output "id" { value = random_pet.one.id }
output "read" { value = data.local_file.now["a"].content }
output "ids" { value = random_id.many[*].hex }
