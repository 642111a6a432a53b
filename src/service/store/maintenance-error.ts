/** Why a backup, a restore or a re-encryption was refused. The message is for the operator. */
export class MaintenanceError extends Error {
  override readonly name = "MaintenanceError";
}
