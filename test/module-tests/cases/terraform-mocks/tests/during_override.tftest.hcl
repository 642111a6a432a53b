mock_provider "random" {}
mock_provider "local" {}
override_resource {
  target = random_pet.one
  values = { id = "given", separator = "-" }
  override_during = plan
}
run "known" {
  command = plan
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
run "applied" {
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
