import { sql } from '../../../support/postgres-cluster.js'
import { startPostgres } from '../rig/postgres.js'

export const startStore = async () => {
  const { url, pid } = await startPostgres()
  return { pid, config: { connectionString: url } }
}

export const countOf = async ({ connectionString }, rows) =>
  Number((await sql(connectionString, `SELECT count(*) FROM ${rows}`))[0].count)
