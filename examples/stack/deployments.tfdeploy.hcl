deployment "staging" {
  deployment_group = deployment_group.staging
  inputs = {
    domain = "staging.example.com"
    sites  = ["www"]
  }
}

deployment "production" {
  inputs = {
    domain = "example.com"
    sites  = ["www", "shop"]
  }
}

# Staging applies by itself unless something would be removed. Production always waits for approval.
deployment_group "staging" {
  auto_approve_checks = [deployment_auto_approve.nothing_removed]
}

deployment_auto_approve "nothing_removed" {
  check {
    condition = context.plan.changes.remove == 0
    reason    = "The plan removes ${context.plan.changes.remove} objects."
  }
}

publish_output "urls" {
  description = "Other stacks read this with an upstream_input block."
  value       = deployment.production.urls
}
