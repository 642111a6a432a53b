resource "random_pet" "inner" { count = 2 }
output "id" { value = random_pet.inner[0].id }
output "ids" { value = random_pet.inner[*].id }
output "fixed" { value = "fixed" }
