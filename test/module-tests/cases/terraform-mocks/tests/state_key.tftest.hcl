mock_provider "random" {
  mock_resource "random_pet" {
    defaults = { id = "given" }
  }
}
mock_provider "local" {}
run "first" {
  state_key = "a"
  variables {
    length = 3
  }
}
run "apart" {
  state_key = "b"
  override_resource {
    target = random_pet.one
    values = { id = "b" }
  }
  assert {
    condition     = output.id == "b"
    error_message = "It does not hold."
  }
}
run "shared" {
  command = plan
  state_key = "a"
  variables {
    length = 3
  }
  assert {
    condition     = output.id == "given"
    error_message = "It does not hold."
  }
}
