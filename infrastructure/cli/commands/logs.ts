import type { LogsRequest } from '../../../projections/queries/logs/logs.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { printEach, warn, type OutputOptions } from '../terminal.js'

export interface LogsOptions extends ReadOptions, OutputOptions, Omit<LogsRequest, 'resource'> {}

export const logs = async (resource: string, options: LogsOptions): Promise<void> => {
  const { since, until, level, includePayload, limit, follow } = options
  let isEmpty = true
  await inspect(options, (inspector) =>
    printEach(inspector.logs({ resource, since, until, level, includePayload, limit, follow }), (record) => {
      isEmpty = false
      return [JSON.stringify(record)]
    }),
  )
  if (isEmpty && level === undefined && !options.json)
    warn("Nothing was logged. With --level INFO the records are made whatever the resource's LogConfiguration was.")
}
