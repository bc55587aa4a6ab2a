import type { Quotas } from '../../domain/quotas.js'

/** What the operator chooses. */
export interface Settings {
  /** How long delivery keeps using a subscriber's old configuration after an update. */
  readonly propagationDelayMs: number
  /** How long a bus stays CREATING, UPDATING or DELETING. */
  readonly busTransitionMs: number
  readonly quotas: Quotas
  /** Permits plain HTTP, and loopback and private addresses. */
  readonly allowLocalTargets: boolean
  /** Reuses connections to API destinations, where AWS closes each one. */
  readonly keepAlive: boolean
  /** Retries the statuses that AWS treats as permanent failures. */
  readonly retryEveryStatus: boolean
}

export const DEFAULT_SETTINGS: Settings = {
  propagationDelayMs: 0,
  busTransitionMs: 0,
  quotas: {},
  allowLocalTargets: false,
  keepAlive: false,
  retryEveryStatus: false,
}
