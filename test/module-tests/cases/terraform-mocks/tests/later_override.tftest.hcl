mock_provider "random" {}
mock_provider "local" {}
run "first" {
}
run "kept" {
  override_resource {
    target = random_pet.one
    values = { id = "given" }
  }
  assert {
    condition     = output.id == run.first.id
    error_message = "It does not hold."
  }
}
run "updated" {
  variables {
    length = 3
  }
  override_resource {
    target = random_pet.one
    values = { id = "given" }
  }
  assert {
    condition     = output.id == run.first.id
    error_message = "It does not hold."
  }
}
