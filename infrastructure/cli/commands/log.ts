import { callerName } from '../../../projections/queries/context/callers.js'
import type { LogEntry } from '../../../projections/queries/context/log-entry.js'
import type { LogRequest } from '../../queries/log.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { printEach, styled, warn, type OutputOptions } from '../terminal.js'

export interface LogOptions extends ReadOptions, OutputOptions, LogRequest {}

const INDENT = ' '.repeat(8)

const inWords = ({ position, time, type, stream, revision, cause, caller, data, payloads = [], damage }: LogEntry) => [
  `${position.padStart(6)}  ${time}  ${type}  ${stream} #${revision}  (${cause}${caller ? ` by ${callerName(caller)}` : ''})`,
  ...(damage ? [[INDENT, styled('red', damage.summary)]] : []),
  ...(Object.keys(data).length > 0 ? [INDENT + JSON.stringify(data)] : []),
  ...payloads.map(
    (payload, index) =>
      `${INDENT}payload ${index}${'text' in payload ? `: ${payload.text}` : ` in Base64: ${payload.base64}`}`,
  ),
]

export const log = async (options: LogOptions): Promise<void> => {
  const { stream, after, follow } = options
  let isEmpty = true
  await inspect(options, (inspector) =>
    printEach(inspector.log({ stream, after, follow }), (entry) => {
      isEmpty = false
      return options.json ? [JSON.stringify(entry)] : inWords(entry)
    }),
  )
  if (isEmpty && options.stream !== undefined && !options.json)
    warn(
      `Nothing was found in a stream '${options.stream}'. "${suggestion(options, 'list', '--json')}" gives each resource's stream.`,
    )
}
