terraform {
  backend "s3" {
    bucket       = "acme-states"
    key          = "prod/network.tfstate"
    region       = "eu-west-1"
    use_lockfile = true
  }
}

module "network" {
  source      = "../../../modules/network"
  environment = "prod"
  cidr        = "10.0.0.0/16"
}

output "vpc_id" {
  value = module.network.vpc_id
}

output "subnet_ids" {
  value = module.network.subnet_ids
}
