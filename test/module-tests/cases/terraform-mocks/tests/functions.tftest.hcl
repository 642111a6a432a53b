mock_provider "random" {
  mock_resource "random_pet" {
    defaults = { id = upper("a") }
  }
}
mock_provider "local" {}
override_data {
  target = data.local_file.now
  values = { content = jsonencode({ a = 1 }) }
}
override_module {
  target = module.child
  outputs = { id = lower("B") }
}
run "called" {
  assert {
    condition     = output.id == "A" && jsondecode(output.read).a == 1 && module.child["x"].id == "b"
    error_message = "It does not hold."
  }
}
