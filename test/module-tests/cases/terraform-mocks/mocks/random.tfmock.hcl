mock_resource "random_pet" {
  defaults = { id = "from-file" }
}
mock_resource "random_id" {
  defaults = { hex = "from-file" }
}
override_resource {
  target = random_id.many[1]
  values = { hex = "overridden-in-file" }
}
