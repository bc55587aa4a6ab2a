import { createInterface } from 'node:readline'
import { readDocument } from '../../domain/pattern/document.js'
import type { Resource } from '../../projections/resources.js'
import { QUERY_CONTENT, QUERY_PREFIX, type QueryError } from '../api/queries.js'
import type { Inspector } from '../inspection/inspector.js'
import type { LogEntry } from '../inspection/log-entry.js'
import { OperatorError } from '../operator-error.js'
import { lostContact, notLedgerbus, send } from './connection.js'

type Parameters = Readonly<Record<string, string | bigint | boolean | undefined>>

const searchOf = (parameters: Parameters): string =>
  new URLSearchParams(
    Object.entries(parameters).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[name, String(value)]],
    ),
  ).toString()

/** Puts the inspector's questions to a running server. */
export const createRemoteInspector = (endpoint: string): Inspector => {
  async function* ask<Row extends object>(query: string, parameters: Parameters, signal?: AbortSignal) {
    const path = `${QUERY_PREFIX}${query}?${searchOf(parameters)}`
    const response = await send(endpoint, { method: 'GET', path, signal })
    try {
      if (response.headers['content-type'] !== QUERY_CONTENT) throw notLedgerbus(endpoint, response)
      for await (const line of createInterface(response)) {
        const row = readDocument(line)?.value as Row | QueryError | undefined
        if (!row) throw notLedgerbus(endpoint, response)
        if ('error' in row) throw new OperatorError(row.error.message)
        yield row
      }
    } catch (error) {
      if (error instanceof OperatorError) throw error
      if (!signal?.aborted) throw lostContact(endpoint, error as Error)
    } finally {
      response.destroy()
    }
  }

  return {
    async resources(named) {
      const resources: Resource[] = []
      for await (const resource of ask<Resource>('resources', { named })) resources.push(resource)
      return resources
    },
    log: ({ stream, after, follow }, signal) => ask<LogEntry>('log', { stream, after, follow }, signal),
  }
}
