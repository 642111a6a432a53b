mock_provider "random" {}
mock_provider "local" {}
override_data {
  target = data.local_file.later
  values = { content = "given" }
  override_during = plan
}
run "read_later" {
  command = plan
  assert {
    condition     = data.local_file.later.content == "given"
    error_message = "It does not hold."
  }
}
