// For tests on a real PostgreSQL. Put them in `describe.skipIf(!hasPostgres)`.
import { randomBytes } from 'node:crypto'
import { onTestFinished } from 'vitest'
import { createCluster, POSTGRES_BIN, sql } from './postgres-cluster.js'

export { PASSWORD, sql } from './postgres-cluster.js'

export const hasPostgres = POSTGRES_BIN !== undefined

/** The environment that a node of a remote ledger needs. */
export const KEY_ENV = { LEDGERBUS_SECRETS_KEY: Buffer.alloc(32, 7).toString('base64') }

const sharedUrl = () => process.env.LEDGERBUS_TEST_POSTGRES

export const freshName = () => `test_${randomBytes(6).toString('hex')}`

/** The URL of a ledger that does not exist yet, in a schema of its own in the cluster that all tests share. */
export const freshLedgerUrl = () => {
  const name = freshName()
  return `${sharedUrl()}?schema=${name}&application_name=${name}`
}

/** Slower than `freshLedgerUrl`. `options` follow CREATE DATABASE. */
export const freshDatabaseUrl = async (options = '') => {
  const name = freshName()
  await sql(sharedUrl(), `CREATE DATABASE ${name} ${options}`)
  return sharedUrl().replace(/postgres$/, name)
}

/** Has the server end every connection that was made with a URL from `freshLedgerUrl`. */
export const killConnections = (url) =>
  sql(sharedUrl(), 'SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = $1', [
    new URL(url).searchParams.get('application_name'),
  ])

/** A cluster for this test alone, which it may stop and start: `{ url, stop(mode), start(), restart(mode) }`. */
export const ownCluster = async (settings = {}) => {
  const cluster = await createCluster(settings)
  onTestFinished(cluster.remove)
  return cluster
}
