mock_provider "random" {
  source = "./mocks"
  mock_resource "random_pet" {
    defaults = { id = "given" }
  }
}
mock_provider "local" {}
run "own_block_wins" {
  assert {
    condition     = output.id == "given" && output.ids == ["from-file", "overridden-in-file"]
    error_message = "It does not hold."
  }
}
