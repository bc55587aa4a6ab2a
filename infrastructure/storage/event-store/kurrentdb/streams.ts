// KurrentDB's reads and appends, as calls that are safe to repeat.
import {
  BACKWARDS,
  END,
  jsonEvent,
  NO_STREAM,
  StreamNotFoundError,
  WrongExpectedVersionError,
  type AppendExpectedRevision,
  type EventData,
  type JSONType,
  type ReadStreamOptions,
  type RecordedEvent,
  type ResolvedEvent,
  type StreamingRead,
} from '@eventstore/db-client'
import * as t from 'io-ts'
import type { Call, Connection } from './connection.js'

/** Passes each event of a read to `take`, until the read ends or `take` returns 'enough'. */
export const consume = async <E extends Pick<ResolvedEvent, 'event'>>(
  { progressed }: Call,
  reading: StreamingRead<E>,
  take: (event: NonNullable<E['event']>) => 'enough' | undefined,
): Promise<void> => {
  // A failure can still come after the loop has been left.
  reading.on('error', () => undefined)
  try {
    for await (const { event } of reading) {
      progressed()
      if (event && take(event)) return await reading.cancel()
    }
  } catch (error) {
    if (!(error instanceof StreamNotFoundError)) throw error
  }
}

export const readEventsIn = async (call: Call, name: string, range: ReadStreamOptions): Promise<RecordedEvent[]> => {
  const events: RecordedEvent[] = []
  await consume(call, call.api.readStream(name, { ...call.options, ...range }), (event) => void events.push(event))
  return events
}

export const readEvents = (connection: Connection, name: string, range: ReadStreamOptions): Promise<RecordedEvent[]> =>
  connection.call((call) => readEventsIn(call, name, range))

const LAST = { direction: BACKWARDS, fromRevision: END, maxCount: 1 } as const

export const readLast = async (connection: Connection, name: string): Promise<RecordedEvent | undefined> =>
  (await readEvents(connection, name, LAST))[0]

/** Reads a stream's metadata with its revision, which the client's `getStreamMetadata` does not give. */
export const settingsIn = async (call: Call, name: string) => {
  const [last] = await readEventsIn(call, `$$${name}`, LAST)
  return { settings: t.UnknownRecord.is(last?.data) ? last.data : {}, revision: last?.revision ?? -1 }
}

type Outcome =
  | { readonly kind: 'appended'; readonly position: bigint | undefined }
  | { readonly kind: 'conflict'; /** -1 for no stream. */ readonly actual: number }

/** Converts an expected revision to the client's form. Any revision below 0 means no stream. */
export const expecting = (revision: number | bigint): AppendExpectedRevision =>
  revision < 0 ? NO_STREAM : BigInt(revision)

/** Appends events to a stream. They keep their ids when they are resent, so the server writes them only once. */
export const appendEvents = (
  connection: Connection,
  name: string,
  expectedRevision: AppendExpectedRevision,
  events: EventData[],
): Promise<Outcome> =>
  connection.write(async ({ api, options }) => {
    try {
      const { position } = await api.appendToStream(name, events, { ...options, expectedRevision })
      return { kind: 'appended', position: position?.commit }
    } catch (error) {
      if (!(error instanceof WrongExpectedVersionError)) throw error
      return { kind: 'conflict', actual: error.actualVersion === NO_STREAM ? -1 : Number(error.actualVersion) }
    }
  })

/** Appends one event of the adapter's own bookkeeping. */
export const note = (
  connection: Connection,
  name: string,
  expectedRevision: AppendExpectedRevision,
  type: string,
  data: JSONType,
): Promise<Outcome> => appendEvents(connection, name, expectedRevision, [jsonEvent({ type, data })])

/** Hides the events before that revision and lets a scavenge free them. It never uncovers any, and keeps other settings. */
export const truncate = async (connection: Connection, name: string, before: number): Promise<void> => {
  for (;;) {
    const { settings, revision } = await connection.call((call) => settingsIn(call, name))
    if (Number(settings.$tb) >= before) return
    const expected = expecting(revision)
    const { kind } = await note(connection, `$$${name}`, expected, '$metadata', { ...settings, $tb: before })
    if (kind === 'appended') return
  }
}
