run "invalid_configuration" {}
