// Splits an append to a deliveries stream into log events, one for each thing that happened to each bus event. A log
// event becomes one log record.
import {
  type DeliveriesEnded,
  type DeliveryEvent,
  type FailedAttempt,
  type DeadLetterAttempt,
  type SucceededAttempt,
} from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { LogConfiguration } from '../../../domain/aggregates/subscriber/requests.js'

/** A dead-lettered delivery is not finished until its dead letter is written or lost. */
const TERMINAL_KINDS = {
  delivered: 'EVENTS_DELIVERED',
  dropped: 'EVENTS_DROPPED',
  expired: 'EVENTS_DROPPED',
  skipped: 'EVENTS_SKIPPED',
  abandoned: 'EVENTS_ABANDONED',
  erased: 'EVENTS_ABANDONED',
  'dead-lettered': undefined,
  returned: undefined,
  written: 'ON_FAILURE_DESTINATION_DELIVERED',
  lost: 'ON_FAILURE_DESTINATION_FAILED',
  retrying: undefined,
} as const

export type TerminalKind = NonNullable<(typeof TERMINAL_KINDS)[keyof typeof TERMINAL_KINDS]>

type Detail =
  | { readonly kind: 'match' }
  | {
      readonly kind: 'attempt'
      readonly made: SucceededAttempt & Partial<FailedAttempt>
      readonly among: Extract<DeliveryEvent, { attempts: unknown }>
    }
  | { readonly kind: 'end'; readonly ended: DeliveriesEnded }
  | { readonly kind: 'write'; readonly write: DeadLetterAttempt }

export type LogEvent = Detail & {
  readonly recorded: Pick<RecordedEvent<unknown>, 'revision' | 'position' | 'timeMs'>
  readonly subscriberId: string
  readonly sequence: number
  readonly isFailure: boolean
  readonly terminalKind?: TerminalKind
}

export const isLogged = ({ isFailure }: LogEvent, logging: LogConfiguration | undefined): boolean =>
  logging?.Level === 'INFO' || (logging?.Level === 'ERROR' && isFailure)

/** Yields log events in the ledger's order. It takes a whole append, which holds both a last failure and its end. */
export function* logEventsIn(
  append: readonly RecordedEvent<DeliveryEvent>[],
  isWanted: (subscriberId: string) => boolean,
): Generator<LogEvent> {
  const unreported = new Map<string, DeliveriesEnded['end']>()
  for (const { event } of append)
    if (event.type === 'DeliveriesEnded' && isWanted(event.subscriberId))
      for (const sequence of event.sequences) unreported.set(`${event.subscriberId} ${sequence}`, event.end)
  const reportEnd = (subscriberId: string, sequence: number): TerminalKind | undefined => {
    const end = unreported.get(`${subscriberId} ${sequence}`)
    unreported.delete(`${subscriberId} ${sequence}`)
    return end && TERMINAL_KINDS[end]
  }

  for (const { event, revision, position, timeMs } of append) {
    const recorded = { revision, position, timeMs }
    if (event.type === 'BusEventsMatched' || event.type === 'HistoryMatched') {
      for (const { subscriberId, sequences } of event.matches)
        if (isWanted(subscriberId))
          for (const sequence of sequences) yield { kind: 'match', recorded, subscriberId, sequence, isFailure: false }
      continue
    }
    const { subscriberId } = event
    if (!isWanted(subscriberId)) continue
    if ('attempts' in event) {
      const isFailure = event.type === 'DeliveryAttemptsFailed'
      for (const made of event.attempts) {
        const { sequence } = made
        const terminalKind = isFailure ? reportEnd(subscriberId, sequence) : TERMINAL_KINDS.delivered
        yield { kind: 'attempt', made, among: event, recorded, subscriberId, sequence, isFailure, terminalKind }
      }
    } else if (event.type === 'DeliveriesEnded') {
      const isFailure = event.end === 'dropped' || event.end === 'expired'
      for (const sequence of event.sequences) {
        const terminalKind = reportEnd(subscriberId, sequence)
        if (terminalKind) yield { kind: 'end', ended: event, recorded, subscriberId, sequence, isFailure, terminalKind }
      }
    } else if (event.type === 'DeadLetterWritesTried')
      for (const write of event.writes) {
        const [isFailure, terminalKind] = [write.outcome !== 'written', TERMINAL_KINDS[write.outcome]]
        for (const sequence of write.sequences)
          yield { kind: 'write', write, recorded, subscriberId, sequence, isFailure, terminalKind }
      }
  }
}
