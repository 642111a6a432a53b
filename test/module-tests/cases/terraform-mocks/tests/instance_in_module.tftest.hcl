mock_provider "random" {}
mock_provider "local" {}
override_resource {
  target = module.child["x"].random_pet.inner[1]
  values = { id = "one" }
}
override_resource {
  target = module.child["y"].random_pet.inner
  values = { id = "y" }
}
run "by_key" {
  assert {
    condition     = module.child["x"].ids[0] != "one" && module.child["x"].ids[1] == "one"
    error_message = "It does not hold."
  }
  assert {
    condition     = module.child["y"].ids == ["y", "y"]
    error_message = "It does not hold."
  }
}
