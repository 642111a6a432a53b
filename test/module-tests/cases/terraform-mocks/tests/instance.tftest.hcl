mock_provider "random" {}
mock_provider "local" {}
override_resource {
  target = random_id.many
  values = { hex = "all", dec = "all" }
}
override_resource {
  target = random_id.many[1]
  values = { hex = "one" }
}
run "nearest_wins" {
  assert {
    condition     = output.ids == ["all", "one"]
    error_message = "It does not hold."
  }
  assert {
    condition     = random_id.many[1].dec != "all"
    error_message = "It does not hold."
  }
}
