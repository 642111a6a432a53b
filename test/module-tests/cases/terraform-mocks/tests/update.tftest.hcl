mock_provider "random" {}
mock_provider "local" {}
run "first" {
}
run "kept" {
  variables {
    length = 3
    keeper = "b"
  }
  assert {
    condition     = output.id == run.first.id
    error_message = "It does not hold."
  }
}
run "kept_in_plan" {
  command = plan
  variables {
    length = 4
  }
  assert {
    condition     = output.id == run.first.id
    error_message = "It does not hold."
  }
}
