# Run with "defer": true. The first round creates the cluster, and the second one agent for each of its nodes.

resource "terraform_data" "cluster" {
  input = ["node-a", "node-b"]
}

resource "terraform_data" "agent" {
  for_each = toset(terraform_data.cluster.output)
  input    = "agent on ${each.key}"
}

output "agents" {
  value = [for agent in terraform_data.agent : agent.output]
}
