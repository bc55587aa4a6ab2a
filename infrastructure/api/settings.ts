/** Who may call, and how they connect. */
export type AccessSettings = Record<never, never>

export const ACCESS_DEFAULTS: AccessSettings = {}

export const ACCESS_MEMBERS = {} satisfies Record<keyof AccessSettings, unknown>
