mock_provider "random" {}
mock_provider "local" {}
override_data {
  target = data.local_file.now
  values = { content = file("child/main.tf") }
}
run "read" {
  assert {
    condition     = strcontains(output.read, "inner")
    error_message = "It does not hold."
  }
}
