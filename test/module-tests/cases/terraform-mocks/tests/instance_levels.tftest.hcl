mock_provider "random" {}
mock_provider "local" {}
override_resource {
  target = random_id.many[1]
  values = { hex = "file" }
}
run "run_or_instance" {
  override_resource {
    target = random_id.many
    values = { hex = "run" }
  }
  assert {
    condition     = output.ids == ["run", "file"]
    error_message = "It does not hold."
  }
}
