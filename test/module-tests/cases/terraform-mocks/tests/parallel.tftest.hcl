test {
  parallel = true
}
mock_provider "random" {}
mock_provider "local" {}
run "a" {
  state_key = "a"
}
run "b" {
  parallel = false
}
