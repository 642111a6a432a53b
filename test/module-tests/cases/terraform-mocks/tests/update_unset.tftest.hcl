mock_provider "random" {}
mock_provider "local" {}
run "first" {
}
run "unset" {
  variables {
    length = null
  }
  assert {
    condition     = random_pet.one.length == 2
    error_message = "It does not hold."
  }
}
