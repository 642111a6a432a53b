mock_provider "random" {}
mock_provider "local" {}
run "first" {
}
run "known" {
  command = plan
  assert {
    condition     = output.id == run.first.id
    error_message = "It does not hold."
  }
}
run "data_is_read_anew" {
  assert {
    condition     = output.read != run.first.read
    error_message = "It does not hold."
  }
}
