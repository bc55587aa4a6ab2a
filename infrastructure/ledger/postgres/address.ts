import { withoutPasswords } from '../../location.js'
import { OperatorError } from '../../operator-error.js'

const DEFAULT_SCHEMA = 'ledgerbus'

export interface Address {
  /** For `pg`, which ignores the `schema` parameter. */
  readonly url: string
  readonly shown: string
  /** Safe to put between quotes in SQL. */
  readonly schema: string
}

export const addressOf = (url: string): Address => {
  const schema = new URLSearchParams(/\?[^#]*/.exec(url)?.[0]).get('schema') ?? DEFAULT_SCHEMA
  if (!/^[a-z_][a-z0-9_]{0,62}$/.test(schema))
    throw new OperatorError(
      "The schema in the ledger's URL must be 1 to 63 lower-case letters, digits or underscores, and not start with a digit.",
    )
  return { url, shown: withoutPasswords(url), schema }
}
