mock_provider "random" {
  override_during = plan
}
mock_provider "local" {}
override_resource {
  target = random_pet.one
  values = { id = "given" }
}
run "file_override" {
  command = plan
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
