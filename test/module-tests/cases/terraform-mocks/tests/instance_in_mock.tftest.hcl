mock_provider "random" {
  override_resource {
    target = random_id.many[1]
    values = { hex = "mock" }
  }
}
mock_provider "local" {}
override_resource {
  target = random_id.many
  values = { hex = "file" }
}
run "instance_wins" {
  assert {
    condition     = output.ids == ["file", "mock"]
    error_message = "It does not hold."
  }
}
