output "value" { value = "leaf" }
