mock_provider "random" {}
mock_provider "local" {}
run "unknown" {
  command = plan
  assert {
    condition     = output.id != ""
    error_message = "It does not hold."
  }
}
