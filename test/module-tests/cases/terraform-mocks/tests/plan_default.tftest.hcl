mock_provider "random" {
  mock_resource "random_pet" {
    defaults = { id = "given" }
  }
}
mock_provider "local" {}
run "unknown" {
  command = plan
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
