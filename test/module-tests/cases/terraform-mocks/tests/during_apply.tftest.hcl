mock_provider "random" {
  override_during = plan
  mock_resource "random_pet" {
    defaults = { id = "given" }
    override_during = apply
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
