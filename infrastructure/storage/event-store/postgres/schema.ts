// What each new connection establishes before it touches the ledger.
import { hash } from 'node:crypto'
import { OperatorError } from '../../../support/operator-error.js'
import type { Address } from './address.js'
import { FORMAT_VERSION, NEWEST_ROUTINE, OLDEST_VERSION, ROUTINES, TABLES } from './format.js'
import type { Query } from './session.js'

const SERVER_VERSION_MIN = 14

/** Advisory locks belong to a whole database, so the key names the schema. */
const lockKey = (purpose: string, { schema }: Address): string =>
  `'${hash('sha256', `ledgerbus ${purpose} ${schema}`, 'buffer').readBigInt64BE()}'::bigint`

const hasLedger = ({ schema }: Address) =>
  `EXISTS (SELECT FROM pg_tables WHERE schemaname = '${schema}' AND tablename = 'ledgerbus')`

/** The SQL that creates a ledger. It is one message and one transaction, so no node can stall holding the lock. */
const creation = (address: Address) => `DO $creation$ BEGIN
  PERFORM pg_advisory_xact_lock(${lockKey('creation', address)});
  IF ${hasLedger(address)} THEN RETURN; END IF;
  -- IF NOT EXISTS would ask for the right to create schemas even when there is one.
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${address.schema}') THEN
    CREATE SCHEMA "${address.schema}";
  END IF;
  ${TABLES}
  ${ROUTINES}
END $creation$`

/** Checks that the schema holds a ledger that this release understands, or creates one. It alters no ledger. */
export const findLedger = async (query: Query, address: Address, mayCreate: boolean): Promise<void> => {
  const { shown, schema } = address
  const [server] = await query<{ found: boolean; encoding: string; version: number }>({
    text: `SELECT ${hasLedger(address)} AS found, current_setting('server_encoding') AS encoding,
                  current_setting('server_version_num')::integer / 10000 AS version`,
  })
  const { found, encoding, version } = server!
  if (version < SERVER_VERSION_MIN)
    throw new OperatorError(`${shown} is PostgreSQL ${version}, and ledgerbus needs ${SERVER_VERSION_MIN} or later.`)
  if (!['UTF8', 'SQL_ASCII'].includes(encoding))
    throw new OperatorError(`The database at ${shown} is in ${encoding}, which cannot hold all text. Use one in UTF8.`)
  if (!found && !mayCreate) throw new OperatorError(`There is no ledger in the schema ${schema} at ${shown}.`)
  if (!found) await query({ text: creation(address), timeoutMs: 30_000 })

  const [{ format } = { format: 0 }] = await query<{ format: number }>({
    text: `SELECT format FROM "${schema}".ledgerbus`,
  })
  if (format >= OLDEST_VERSION && format <= FORMAT_VERSION) return
  const advice = format > FORMAT_VERSION ? ' Upgrade ledgerbus.' : ''
  throw new OperatorError(
    `The ledger at ${shown} has format ${format}, and this release reads format ${FORMAT_VERSION}.${advice}`,
  )
}

/** Gives a ledger that an earlier release made the format and the routines that this one writes with. */
export const updateRoutines = (query: Query, address: Address): Promise<unknown> =>
  query({
    text: `DO $update$ BEGIN
      PERFORM pg_advisory_xact_lock(${lockKey('creation', address)});
      IF (SELECT format FROM "${address.schema}".ledgerbus) < ${FORMAT_VERSION}
      THEN UPDATE "${address.schema}".ledgerbus SET format = ${FORMAT_VERSION}; END IF;
      IF EXISTS (SELECT FROM pg_proc WHERE pronamespace = '"${address.schema}"'::regnamespace AND proname = '${NEWEST_ROUTINE}')
      THEN RETURN; END IF;
      ${ROUTINES}
    END $update$`,
  })

/** Marks the ledger as in use for as long as the connection lasts. It never waits, so nobody queues behind it. */
export const lockLedger = async (query: Query, address: Address, alone: boolean): Promise<void> => {
  const [claim] = await query<{ granted: boolean }>({
    text: `SELECT pg_try_advisory_lock${alone ? '' : '_shared'}(${lockKey('use', address)}) AS granted`,
  })
  if (claim?.granted) return
  const user = alone ? 'another ledgerbus. Stop every node first' : 'an import or a rebuild. Wait for it to finish'
  throw new OperatorError(`The ledger at ${address.shown} is in use by ${user}.`)
}

/** Subscribes to notifications of appends. A standby gets none, so it can only be polled. */
export const listen = (query: Query, { schema }: Address): Promise<unknown> =>
  query({ text: `DO $$ BEGIN IF NOT pg_is_in_recovery() THEN LISTEN "${schema}"; END IF; END $$` })
