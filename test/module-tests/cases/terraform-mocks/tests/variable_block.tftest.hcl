variable "other" {
  type    = number
  default = "3"
}
mock_provider "random" {}
mock_provider "local" {}
run "default" {
  variables {
    length = var.other
  }
  assert {
    condition     = random_pet.one.length == 3 && var.other == 3
    error_message = "It does not hold."
  }
}
