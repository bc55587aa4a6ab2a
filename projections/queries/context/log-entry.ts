import type { DomainEvent } from '../../../domain/catalogue.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Checked, Damage, Unreadable } from '../readers/damage.js'
import { shown, type ShownPayload } from './payload.js'
import { iso } from './time.js'

type Content<Event> = Event extends { readonly type: infer Type }
  ? { readonly type: Type; readonly data: Omit<Event, 'type' | 'payloads'> }
  : never

/** A recorded domain event as plain JSON. */
export type LogEntry = EventMetadata &
  Content<DomainEvent | Unreadable> & {
    /** The position is text, because it may be too large for a JSON number. */
    readonly position: string
    readonly time: string
    readonly stream: string
    readonly revision: number
    readonly payloads?: readonly ShownPayload[]
    readonly hash: string
    readonly damage?: Damage
  }

export const logEntryOf = (recorded: Checked): LogEntry => {
  const { position, timeMs, stream, revision, cause, caller, hash, event, damage } = recorded
  const { type, payloads, ...data } = { payloads: undefined, ...event }
  const place = { position: String(position), time: iso(timeMs), stream, revision }
  return {
    ...place,
    type,
    cause,
    caller,
    data,
    payloads: payloads?.map(shown),
    hash,
    ...(damage && { damage }),
  } as LogEntry
}
