import { createCluster, POSTGRES_BIN } from '../../../support/postgres-cluster.js'
import { defer } from './cleanup.js'

export const NO_POSTGRES = POSTGRES_BIN ? undefined : 'PostgreSQL is not installed, or PG_BIN does not name its folder'

/** Fully durable, and tuned alike for ledgerbus and its peers. */
export const startPostgres = async () => {
  const settings = { fsync: 'on', synchronous_commit: 'on', shared_buffers: '1GB', max_wal_size: '4GB', jit: 'off' }
  const cluster = await createCluster(settings)
  defer(cluster.remove)
  return { url: cluster.url, pid: cluster.pid() }
}
