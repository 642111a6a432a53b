/** The stable codes of the API's errors, with their HTTP statuses. */
export const refusalStatuses = {
  invalid_request: 400,
  invalid_json: 400,
  unknown_field: 400,
  unsupported: 400,
  invalid_bundle: 400,
  bundle_required: 400,
  invalid_state: 400,
  invalid_address: 400,
  webhook_host_not_allowed: 400,
  invalid_policy: 400,
  evaluation_failed: 400,
  check_host_not_allowed: 400,
  check_unreachable: 400,
  protocol_version: 400,
  unauthenticated: 401,
  forbidden: 403,
  self_approval: 403,
  route_not_found: 404,
  workspace_not_found: 404,
  bundle_not_found: 404,
  variable_not_found: 404,
  variable_set_not_found: 404,
  deployment_not_found: 404,
  run_not_found: 404,
  changeset_not_found: 404,
  plan_not_found: 404,
  provider_log_not_found: 404,
  tests_not_found: 404,
  state_not_found: 404,
  doubt_not_found: 404,
  token_not_found: 404,
  team_not_found: 404,
  person_not_found: 404,
  webhook_not_found: 404,
  delivery_not_found: 404,
  trust_not_found: 404,
  pool_not_found: 404,
  rule_not_found: 404,
  check_not_found: 404,
  gate_not_found: 404,
  request_timeout: 408,
  stale_plan: 409,
  wrong_run_status: 409,
  wrong_changeset_status: 409,
  speculative_plan: 409,
  gate_failed: 409,
  not_overridable: 409,
  idempotency_conflict: 409,
  workspace_not_empty: 409,
  workspace_has_readers: 409,
  workspace_busy: 409,
  workspace_locked: 409,
  state_conflict: 409,
  already_replaced: 409,
  nothing_to_adopt: 409,
  nothing_applied: 409,
  inputs_not_kept: 409,
  ambiguous_id: 409,
  token_from_settings: 409,
  pool_in_use: 409,
  pool_excludes_workspace: 409,
  lease_lost: 409,
  request_too_large: 413,
  bundle_too_large: 413,
  unsupported_media_type: 415,
  invalid_task_result: 422,
  too_many_requests: 429,
  internal_error: 500,
  unavailable: 503,
  busy: 503,
} as const;

export type RefusalCode = keyof typeof refusalStatuses;

/** A request that the service will not carry out. The message names the cause and the remedy, and reaches the client. */
export class Refusal extends Error {
  override readonly name = "Refusal";

  constructor(
    readonly code: RefusalCode,
    detail: string,
    /** For a person in a browser, where `detail` names a route, a field of the API or a setting. */
    readonly reason?: string,
  ) {
    super(detail);
  }
}

/** Names the field apart from the message, so that a form can point at it. */
export class InvalidField extends Refusal {
  constructor(
    readonly field: string,
    detail: string,
    reason?: string,
  ) {
    super("invalid_request", detail, reason);
  }
}

/** `label` names the JSON text, as in "The body". */
export function tooManyValues(label: string, most: number): Refusal {
  return new Refusal(
    "request_too_large",
    `${label} holds more than ${most} JSON values. Put large values in a file of the bundle, or raise PLINTH_MAX_REQUEST_VALUES.`,
  );
}
