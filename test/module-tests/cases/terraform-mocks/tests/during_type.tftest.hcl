mock_provider "random" {
  mock_resource "random_pet" {
    defaults = { id = "given" }
    override_during = plan
  }
}
mock_provider "local" {}
run "known" {
  command = plan
  assert {
    condition     = output.id == "given" && random_pet.one.separator != ""
    error_message = "It does not hold."
  }
}
run "not_other_types" {
  command = plan
  assert {
    condition     = output.ids[0] != ""
    error_message = "It does not hold."
  }
}
