mock_provider "random" {}
mock_provider "local" {}
run "first" {
}
run "new" {
  plan_options {
    replace = [random_pet.one]
  }
  assert {
    condition     = output.id != run.first.id
    error_message = "It does not hold."
  }
}
