import { causeOf } from '../../errors.js'
import { OperatorError } from '../../operator-error.js'
import type { Address } from './address.js'

/** The server did not run a statement, or did not say that it had. That may pass. */
export class Unavailable extends OperatorError {}

const CREDENTIALS = 'Check the user and the password, which may also be given in PGPASSWORD.'

/** By SQLSTATE or system error code. */
const ADVICE = new Map([
  ['28000', "Check the user, and the server's pg_hba.conf."],
  ['28P01', CREDENTIALS],
  ['3D000', 'Create the database first: ledgerbus makes only its own schema.'],
  ['42501', 'A server needs to own the schema, or CREATE on the database to make it. A reader needs USAGE and SELECT.'],
  ['42P07', 'The schema holds something else. Choose another with ?schema=NAME.'],
  ['25006', 'Connect to the primary.'],
  ['55P03', 'Another session holds a lock on its tables: see pg_locks.'],
  ['ECONNREFUSED', 'Check that PostgreSQL is running at that host and port.'],
  ['ENOTFOUND', "Check the host's name."],
  ['ERR_INVALID_URL', 'Its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE.'],
])

const inWords = (cause: string): string =>
  cause.includes('client password must be') ? `the server asks for a password. ${CREDENTIALS}` : cause

/** The original is left out, because the driver's errors can lead to its settings, and so to the password. */
export const explain = (error: unknown, { shown }: Address): OperatorError => {
  if (error instanceof OperatorError) return error
  const advice = error instanceof Error && 'code' in error ? ADVICE.get(String(error.code)) : undefined
  const cause = inWords(causeOf(error)).replace(/\.$/, '')
  return new Unavailable(`Cannot use the ledger at ${shown}: ${cause}.${advice ? ` ${advice}` : ''}`)
}
