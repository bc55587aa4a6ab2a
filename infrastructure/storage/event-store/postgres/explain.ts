import { causeOf } from '../../../support/errors.js'
import { OperatorError } from '../../../support/operator-error.js'
import { HistoryLost } from '../history-lost.js'
import type { Address } from './address.js'
import { HISTORY_LOST } from './format.js'

/** The server did not run a statement, or did not confirm that it had. The failure may be temporary. */
export class Unavailable extends OperatorError {}

const CREDENTIALS = 'Check the user and the password, which may also be given in PGPASSWORD.'
const AUTHORITY =
  "Name the file of the server's certificate authority with sslrootcert=FILE, or write sslmode=no-verify to encrypt without the check."

/** Advice for the operator, by SQLSTATE or system error code. */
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
  ['DEPTH_ZERO_SELF_SIGNED_CERT', AUTHORITY],
  ['SELF_SIGNED_CERT_IN_CHAIN', AUTHORITY],
  ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', AUTHORITY],
  ['UNABLE_TO_GET_ISSUER_CERT_LOCALLY', AUTHORITY],
  ['ERR_TLS_CERT_ALTNAME_INVALID', "Write the host's name as its certificate does."],
  ['ERR_INVALID_URL', 'Its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE.'],
])

/** Rewords the failures that the driver gives no code. */
const inWords = (cause: string): string => {
  if (cause.includes('client password must be')) return `the server asks for a password. ${CREDENTIALS}`
  if (cause.includes('does not support SSL'))
    return 'the server does not offer TLS. Turn it on there, or write sslmode=prefer to do without'
  return cause
}

/** Turns a driver's error into one for the operator. It omits the original, which can lead to the password. */
export const explain = (error: unknown, { shown }: Address): OperatorError => {
  if (error instanceof OperatorError) return error
  const code = error instanceof Error && 'code' in error ? String(error.code) : ''
  if (code === HISTORY_LOST) return new HistoryLost(shown)
  const advice = ADVICE.get(code)
  const cause = inWords(causeOf(error)).replace(/\.$/, '')
  return new Unavailable(`Cannot use the ledger at ${shown}: ${cause}.${advice ? ` ${advice}` : ''}`)
}
