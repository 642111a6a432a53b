mock_provider "random" {}
mock_provider "local" {}
override_resource {
  target = random_pet.one
  values = { id = "given" }
}
run "unknown" {
  command = plan
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
