import type * as t from 'io-ts'
import { BusArn } from '../aws/arn.js'
import { blob, list, map, oneOf, sensitive, structure, text, timestamp } from '../aws/shape.js'
import { ENTRIES_MAX } from './sequence.js'

const grouping = {
  EventGroupId: text({ min: 1, max: 128 }),
  DeduplicationId: text({ min: 1, max: 128, pattern: '.*\\S.*', test: (value) => value.trim() !== '' }),
}

const DeduplicationConfiguration = structure({ DeduplicationType: oneOf('CONTENT_BASED') })

export const PutEventsEntry = structure(
  { Source: text({ min: 1, max: 256 }), DetailType: text({ min: 1, max: 128 }) },
  {
    Detail: sensitive(text()),
    Resources: list(text({ max: 2048 }), { max: 100 }),
    Time: timestamp,
    SystemMetadata: structure({}, grouping),
  },
)
export type PutEventsEntry = t.TypeOf<typeof PutEventsEntry>

export const PutEventsRequest = structure(
  { EventBusArn: BusArn, Entries: list(PutEventsEntry, { min: 1, max: ENTRIES_MAX }) },
  { DeduplicationConfiguration },
)
export type PutEventsRequest = t.TypeOf<typeof PutEventsRequest>

export const PutRawEventsEntry = structure(
  {
    Data: sensitive(blob),
    SystemMetadata: structure({ ContentType: text({ max: 256, pattern: 'application/.*' }) }, grouping),
  },
  { Metadata: map(text({ min: 1, max: 128, pattern: '[^/]*' }), sensitive(text({ min: 1 })), { max: 100 }) },
)
export type PutRawEventsEntry = t.TypeOf<typeof PutRawEventsEntry>

const SchemaRegistryConfiguration = structure(
  { RegistryUri: text({ min: 1, max: 2048 }) },
  { ConfluentPublicRegistryConfiguration: structure({ ConnectionArn: text({ min: 1, max: 1600 }) }) },
)

export const PutRawEventsRequest = structure(
  { EventBusArn: BusArn, Entries: list(PutRawEventsEntry, { min: 1, max: ENTRIES_MAX }) },
  { DeduplicationConfiguration, SchemaRegistryConfiguration },
)
export type PutRawEventsRequest = t.TypeOf<typeof PutRawEventsRequest>
