// Serves the console for a ledger that this process does not run. It has queries and no API, so it cannot write.
import { existsSync, mkdtempSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ACCESS_DEFAULTS } from '../settings/access.js'
import { serveEndpoints, type HttpServer } from '../api/http/http-server.js'
import { queryEndpoint } from '../api/queries.js'
import { inspectLedger } from '../queries/ledger-inspector.js'
import type { Watch } from '../queries/sources.js'
import { systemRandom } from '../support/random.js'
import type { Log } from '../support/log.js'
import { consolePages } from './pages.js'
import { orClose } from '../support/errors.js'

const serveLedger = async (location: string, port: number, log: Log, watch: Watch): Promise<HttpServer> => {
  const opened = await inspectLedger(location)
  return orClose(opened, async () => {
    // Building projections can take a while. It is done here, so that the user does not wait at a blank page.
    await opened.sources.projections(watch)
    const endpoints = [consolePages('read-only'), queryEndpoint({ sourcesFor: () => opened.sources })]
    const host = { settings: ACCESS_DEFAULTS, random: systemRandom, log }
    const server = await serveEndpoints(host, endpoints, { host: '127.0.0.1', port })
    return { endpoint: server.endpoint, close: () => server.close().finally(() => opened.close()) }
  })
}

/** Starts a read-only console. `location` is a folder, a URL, or a file, which is imported into a temporary folder. */
export const openConsole = async (location: string, port: number, log: Log, watch: Watch): Promise<HttpServer> => {
  if (!existsSync(location) || !statSync(location).isFile()) return serveLedger(location, port, log, watch)
  const scratch = mkdtempSync(join(tmpdir(), 'ledgerbus-console-'))
  const discard = () => rmSync(scratch, { recursive: true, force: true })
  return orClose({ close: discard }, async () => {
    await (await import('../transfer/import.js')).importInto(scratch, [location], watch)
    const server = await serveLedger(scratch, port, log, watch)
    return { endpoint: server.endpoint, close: () => server.close().finally(discard) }
  })
}
