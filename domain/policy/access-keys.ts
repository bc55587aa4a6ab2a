// What an access key allows, apart from its account.
import type { Caller } from '../event-sourcing/recorded.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'

export const readOnlyRefusal = ({ keyLabel }: Caller, operation: string): Result<never> =>
  refuse('AccessDenied', `The access key '${keyLabel}' is read-only, so it may not call ${operation}`)

/**
 * Whether the caller is an operator. An unverified caller counts as one: it is on the machine of a server that has no
 * keys, or in its process, and so can read the ledger anyway.
 */
export const seesEveryAccount = ({ verified, operator }: Caller): boolean => !verified || operator === true
