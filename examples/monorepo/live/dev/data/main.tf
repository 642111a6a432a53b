terraform {
  backend "s3" {
    bucket       = "acme-states"
    key          = "dev/data.tfstate"
    region       = "eu-west-1"
    use_lockfile = true
  }
}

data "terraform_remote_state" "network" {
  backend = "s3"
  config = {
    bucket = "acme-states"
    key    = "dev/network.tfstate"
    region = "eu-west-1"
  }
}

module "database" {
  source     = "../../../modules/database"
  subnet_ids = data.terraform_remote_state.network.outputs.subnet_ids
  size       = "small"
}

output "address" {
  value = module.database.address
}

output "password" {
  value     = module.database.password
  sensitive = true
}
