mock_provider "random" {}
mock_provider "local" {}
override_resource {
  target = random_id.many[7]
  values = { hex = "none" }
}
run "unused" {
  assert {
    condition     = output.ids[0] != "none"
    error_message = "It does not hold."
  }
}
