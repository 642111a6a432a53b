# Rules over the plan JSON. They read it the same from Plinth and from `tofu show -json`.
package main

import rego.v1

deny contains "the plan is partial: it has targets, excludes or deferred changes" if input.complete == false

deny contains message if {
	some resource in input.resource_changes
	"delete" in resource.change.actions
	resource.change.before.input.protected == true
	message := sprintf("%s is protected, and this plan destroys it", [resource.address])
}

deny contains message if {
	walk(input.planned_values.root_module, [_, module])
	some resource in module.resources
	resource.type == "random_password"
	resource.values.length < 16
	message := sprintf("%s must have at least 16 characters", [resource.address])
}

deny contains message if {
	walk(input.configuration.root_module, [_, module])
	some resource in module.resources
	some provisioner in resource.provisioners
	message := sprintf("%s runs a %s provisioner", [resource.address, provisioner.type])
}

deny contains message if {
	some check in input.checks
	check.status == "fail"
	message := sprintf("%s fails", [check.address.to_display])
}

deny contains message if {
	input.variables.environment.value == "production"
	some resource in input.prior_state.values.root_module.resources
	resource.tainted
	message := sprintf("%s is tainted in production", [resource.address])
}
