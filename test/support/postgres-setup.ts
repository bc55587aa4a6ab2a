// Runs once around all the tests, which inherit what it puts in the environment.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createCluster, POSTGRES_BIN } from './postgres-cluster.js'

const SKIPPED =
  'Skipped the tests that need PostgreSQL, because its server programs were not found. Install them (apt-get install postgresql), or set PG_BIN to their folder.'

/** A run of files that never mention it should not wait for a cluster. */
const needsPostgres = ({ config, state }) =>
  config.watch ||
  process.env.CONSOLE_TEST_SETUP === 'postgres' ||
  state.getPaths().some((file) => /postgres/i.test(readFileSync(file, 'utf8')))

export default async ({ vitest }) => {
  // Nodes of a remote ledger would otherwise leave their projections in the working directory.
  const projections = (process.env.LEDGERBUS_PROJECTIONS = mkdtempSync(join(tmpdir(), 'ledgerbus-projections-')))
  const isNeeded = needsPostgres(vitest)
  const cluster = isNeeded && POSTGRES_BIN && (await createCluster({ fsync: 'off', max_connections: 300 }))
  if (cluster) process.env.LEDGERBUS_TEST_POSTGRES = cluster.url
  return async () => {
    rmSync(projections, { recursive: true, force: true })
    if (cluster) await cluster.remove()
    else if (isNeeded) console.warn(SKIPPED)
  }
}
