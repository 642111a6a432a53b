mock_provider "random" {}
mock_provider "local" {}
override_module {
  target = module.child["x"]
  outputs = { id = "x" }
}
run "one" {
  assert {
    condition     = module.child["x"].id == "x" && module.child["y"].id != "x" && module.child["y"].fixed == "fixed"
    error_message = "It does not hold."
  }
}
run "other_outputs" {
  assert {
    condition     = module.child["x"].fixed == null
    error_message = "It does not hold."
  }
}
