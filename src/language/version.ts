/** The release of OpenTofu that Plinth answers like. Providers are told it, and states and plans carry it. */
export const REFERENCE_VERSION = "1.11.5";

/**
 * The newest releases whose language Plinth implements. What they add to the recorded ones follows their documentation.
 * States go on naming `REFERENCE_VERSION`, which is the release that they are known to open in.
 */
export const LANGUAGE_VERSIONS = { opentofu: "1.13.0", terraform: "1.17.2" } as const;
