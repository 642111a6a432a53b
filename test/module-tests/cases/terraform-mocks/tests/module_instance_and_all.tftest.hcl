mock_provider "random" {}
mock_provider "local" {}
override_module {
  target = module.child["x"]
  outputs = { id = "x" }
}
override_module {
  target = module.child
  outputs = { id = "all" }
}
run "nearest_wins" {
  assert {
    condition     = module.child["x"].id == "x" && module.child["y"].id == "all"
    error_message = "It does not hold."
  }
}
