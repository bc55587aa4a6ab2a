// Prints the demo. The story announces each step, but its results are read only from the ledger and the receiver.
import { plural } from '../../../projections/queries/context/wording.js'
import type { LogEntry } from '../../../projections/queries/context/log-entry.js'
import { OperatorError } from '../../support/operator-error.js'
import { styled, type Line } from '../terminal.js'
import type { Receiver } from './receiver.js'

const wordsFor = (entry: LogEntry): string | undefined => {
  switch (entry.type) {
    case 'SubscriberCreated':
      return `${entry.data.name}, with the filter ${entry.data.filters[0]?.Pattern}`
    case 'BusEventsPublished':
      return entry.payloads?.map((payload) => ('text' in payload ? payload.text : payload.base64)).join(' ')
    case 'BusEventsMatched': {
      const [match] = entry.data.matches
      return match ? `a match, under filter version ${match.filterVersion}` : 'no match'
    }
    case 'DeliveryAttemptsSucceeded':
      return entry.data.attempts.map(({ number, status }) => `attempt ${number} got ${status}`).join(', ')
    case 'DeliveryAttemptsFailed':
      return entry.data.attempts
        .map(({ number, status, code, retryAtMs }) => {
          const next =
            retryAtMs === undefined
              ? 'no retry'
              : `retry in ${((retryAtMs - Date.parse(entry.time)) / 1000).toFixed(1)} s`
          return `attempt ${number} ${status ? `got ${status}` : `failed with ${code}`}; ${next}`
        })
        .join(', ')
    case 'SubscriberFiltersChanged':
      return `version ${entry.data.version} is ${entry.data.filters[0]?.Pattern}`
    case 'SubscriberStopped':
      return `by ${entry.caller?.keyLabel}`
    case 'SubscriberResumed':
      return `from ${entry.data.position}`
    case 'DeliveriesEnded':
      return `${plural(entry.data.sequences.length, 'event')} ${entry.data.end}`
    default:
      return undefined
  }
}

export const createDemoOutput = (entries: AsyncIterator<LogEntry>, receiver: Receiver, say: (line: Line) => void) => {
  let chapters = 0
  let receiptsTold = 0
  const tell = (source: string, words: string): void => say(`   ${source.padEnd(9)} ${words}`)

  return {
    tell,

    chapter(title: string): void {
      say('')
      say([styled('bold', `${++chapters}. ${title}`)])
    },

    /** Shows a command, and what it answers. */
    run(command: string, answer: readonly Line[]): void {
      say([styled('green', `   $ ledgerbus ${command}`)])
      for (const line of answer) say(line.length > 0 ? ['   ', ...[line].flat()] : line)
    },

    /** Prints what the ledger records, up to the next domain event of this type. */
    async until(type: LogEntry['type']): Promise<void> {
      for (let step = await entries.next(); !step.done; step = await entries.next()) {
        const entry = step.value
        const wasSent = 'requests' in entry.data && entry.data.requests.length > 0
        const receipt = wasSent ? receiver.receipts[receiptsTold++] : undefined
        if (receipt) tell('receiver', `got ${receipt.body} and answered ${receipt.status}`)
        const words = wordsFor(entry)
        if (words !== undefined) tell('ledger', `${entry.type}: ${words}`)
        if (entry.type === type) return
      }
      throw new OperatorError(`The demo waited in vain for ${type}.`)
    },
  }
}

export type DemoOutput = ReturnType<typeof createDemoOutput>
