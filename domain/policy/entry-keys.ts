// The condition keys of a bus event that arrives at a bus.
import { ENVELOPE_CONTENT, type Entry } from '../publishing/events.js'
import type { PutEventsEntry, PutRawEventsRequest } from '../publishing/requests.js'
import { authorizeEach, type ConditionKeys, type PolicyResource, type Principal } from './authorize.js'

type Arriving = Pick<Entry, 'contentType' | 'source' | 'detailType' | 'metadata'>

export const prefixed = <Value>(prefix: string, map: Readonly<Record<string, Value>> = {}): Record<string, Value> =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [prefix + key, value]))

/** `forwarded` means that a subscriber of another bus sends it. An entry that was transformed has no source or type. */
export const entryKeys = (action: 'PutEvents' | 'PutRawEvents', entry: Arriving, forwarded = false): ConditionKeys => ({
  'events:eventBusInvocation': String(forwarded),
  ...(action === 'PutEvents'
    ? { 'events:source': entry.source, 'events:detail-type': entry.detailType }
    : prefixed('events:Metadata/', entry.metadata)),
  'events:SystemMetadata/ContentType': forwarded || action === 'PutRawEvents' ? entry.contentType : undefined,
  'events:SystemMetadata/AwsSource': forwarded ? entry.source : undefined,
  'events:SystemMetadata/AwsDetailType': forwarded ? entry.detailType : undefined,
})

export const authorizeEvents = <Bus extends PolicyResource>(
  bus: Bus,
  principal: Principal,
  entries: readonly Partial<PutEventsEntry>[],
) =>
  authorizeEach(bus, principal, 'PutEvents', entries, ({ Source, DetailType }) =>
    entryKeys('PutEvents', { contentType: ENVELOPE_CONTENT, source: Source, detailType: DetailType }),
  )

export const authorizeRawEvents = <Bus extends PolicyResource>(
  bus: Bus,
  principal: Principal,
  { Entries }: PutRawEventsRequest,
) =>
  authorizeEach(bus, principal, 'PutRawEvents', Entries, ({ SystemMetadata, Metadata }) =>
    entryKeys('PutRawEvents', { contentType: SystemMetadata.ContentType, metadata: Metadata }),
  )
