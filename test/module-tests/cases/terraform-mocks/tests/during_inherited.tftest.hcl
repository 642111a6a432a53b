mock_provider "random" {
  override_during = plan
  override_resource {
    target = random_pet.one
    values = { id = "given" }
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
