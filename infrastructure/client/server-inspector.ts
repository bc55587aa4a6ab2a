import { createInterface } from 'node:readline'
import { readDocument } from '../../domain/support/json/document.js'
import { QUERY_CONTENT, type QueryError, type QueryProgress } from '../api/query-lines.js'
import { inspectorOver, Unanswerable, type Inspector } from '../queries/inspector.js'
import { pathOf } from '../queries/paths.js'
import { OperatorError } from '../support/operator-error.js'
import { lostContact, notLedgerbus, send } from './send.js'
import { createSigner, type Credentials } from './signer.js'

/** Returns an `Inspector` for a running server. The default credentials are in AWS's environment variables. */
export const inspectServer = (endpoint: string, credentials?: Credentials): Inspector =>
  inspectorOver(async function* (name, request, { signal, onProgress }) {
    const response = await send(endpoint, createSigner(undefined, credentials), {
      method: 'POST',
      path: pathOf(name) + (onProgress ? '?progress=true' : ''),
      headers: { 'content-type': 'application/json' },
      body: Buffer.from(JSON.stringify(request)),
      signal,
    })
    try {
      if (response.headers['content-type'] !== QUERY_CONTENT) throw notLedgerbus(endpoint, response)
      for await (const line of createInterface(response)) {
        const row = readDocument(line)?.value as (Partial<QueryError & QueryProgress> & object) | undefined
        if (!row) throw notLedgerbus(endpoint, response)
        // A subscriber's log record may have an `error` among its members.
        if (row.error && Object.keys(row).length === 1) throw new Unanswerable(row.error.code, row.error.message)
        if (row.progress) onProgress?.(row.progress.done, row.progress.total)
        else yield row
      }
    } catch (error) {
      signal?.throwIfAborted()
      throw error instanceof OperatorError ? error : lostContact(endpoint, error as Error)
    } finally {
      response.destroy()
    }
  })
