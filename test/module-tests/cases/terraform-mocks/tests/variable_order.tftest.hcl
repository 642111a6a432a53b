mock_provider "random" {}
mock_provider "local" {}
variables {
  keeper = "file"
}
run "file_before_default" {
  variables {
    keeper = "${var.keeper}!"
  }
  assert {
    condition     = random_pet.one.keepers.k == "file!"
    error_message = "It does not hold."
  }
}
