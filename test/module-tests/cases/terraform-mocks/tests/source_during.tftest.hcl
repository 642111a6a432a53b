mock_provider "random" {
  source = "./mocks"
  override_during = plan
}
mock_provider "local" {}
run "known" {
  command = plan
  assert {
    condition     = output.id == "from-file" && output.ids[1] == "overridden-in-file"
    error_message = "It does not hold."
  }
}
