terraform {
  backend "s3" {
    bucket       = "acme-states"
    key          = "prod/app.tfstate"
    region       = "eu-west-1"
    use_lockfile = true
  }
}

data "terraform_remote_state" "network" {
  backend = "s3"
  config = {
    bucket = "acme-states"
    key    = "prod/network.tfstate"
    region = "eu-west-1"
  }
}

data "terraform_remote_state" "data" {
  backend = "s3"
  config = {
    bucket = "acme-states"
    key    = "prod/data.tfstate"
    region = "eu-west-1"
  }
}

resource "terraform_data" "server" {
  count = 2

  triggers_replace = {
    subnet_id = data.terraform_remote_state.network.outputs.subnet_ids[count.index]
  }

  input = {
    database = data.terraform_remote_state.data.outputs.address
    password = data.terraform_remote_state.data.outputs.password
  }
}

output "server_ids" {
  value = terraform_data.server[*].id
}
