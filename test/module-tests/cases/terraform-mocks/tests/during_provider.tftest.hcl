mock_provider "random" {
  override_during = plan
  mock_resource "random_pet" {
    defaults = { id = "given" }
  }
}
mock_provider "local" {}
run "known" {
  command = plan
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
run "invented_too" {
  command = plan
  assert {
    condition     = output.ids[0] != output.ids[1]
    error_message = "It does not hold."
  }
}
