mock_provider "local" {}
override_resource {
  target = random_id.many[1]
  values = { hex = "one" }
}
run "others_are_real" {
  assert {
    condition     = output.ids[1] == "one" && length(output.ids[0]) == 4
    error_message = "It does not hold."
  }
}
