mock_provider "random" {}
mock_provider "local" {
  mock_data "local_file" {
    defaults = { content = "given" }
  }
}
run "read_at_once" {
  command = plan
  assert {
    condition     = output.read == "given" && data.local_file.now["a"].id != ""
    error_message = "It does not hold."
  }
}
run "read_later" {
  command = plan
  assert {
    condition     = data.local_file.later.content == "given"
    error_message = "It does not hold."
  }
}
