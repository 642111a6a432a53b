mock_provider "random" {}
mock_provider "local" {}
run "resources" {
  assert {
    condition     = output.ids[0] != output.ids[1] && module.child["x"].id != module.child["y"].id && output.id != module.child["x"].id
    error_message = "It does not hold."
  }
}
run "data" {
  assert {
    condition     = data.local_file.now["a"].content != data.local_file.now["b"].content
    error_message = "It does not hold."
  }
}
run "shape" {
  assert {
    condition     = can(regex("^[a-z0-9]{8}$", output.id))
    error_message = "It does not hold."
  }
}
