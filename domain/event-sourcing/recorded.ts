import * as t from 'io-ts'

/** Who made an API call. */
export const Caller = t.readonly(
  t.intersection([
    t.type({ account: t.string, region: t.string, keyLabel: t.string, verified: t.boolean, requestId: t.string }),
    /** These are the access key's settings at the time of the call. */
    t.partial({ roleArn: t.string, readOnly: t.boolean, operator: t.boolean }),
    /** The place in a template that the call was made for. */
    t.partial({ source: t.string }),
  ]),
)
export type Caller = t.TypeOf<typeof Caller>

/** Why a domain event happened: the API operation or the part of the server that decided it, and for whom. */
export const EventMetadata = t.readonly(
  t.intersection([
    t.type({ cause: t.string }),
    /** `node` is set on what a delivering node records, where several share the ledger. */
    t.partial({ caller: Caller, node: t.string }),
  ]),
)
export type EventMetadata = t.TypeOf<typeof EventMetadata>

/** A domain event as the ledger holds it. */
export interface RecordedEvent<Event> extends EventMetadata {
  readonly stream: string
  /** Counts the stream's records from 0. */
  readonly revision: number
  /** Orders the whole ledger. */
  readonly position: bigint
  readonly timeMs: number
  readonly hash: string
  readonly event: Event
  /** False when more domain events of the same decision follow. */
  readonly endsAppend: boolean
}

/**
 * Makes the codec of one type of domain event. It is a stored format: add members or types, and never reinterpret old
 * ones.
 */
export const domainEvent = <
  Type extends string,
  Required extends t.Props,
  Optional extends t.Props = Record<never, never>,
>(
  type: Type,
  required: Required,
  optional: Optional = {} as Optional,
) => t.readonly(t.intersection([t.type({ type: t.literal(type), ...required }), t.partial(optional)]), type)

/**
 * Users' bytes. A domain event that has any lists them in a member named `payloads`, which the ledger keeps
 * apart from the rest, untouched and each under a hash of its own.
 */
export const Payloads = t.readonlyArray(
  new t.Type<Uint8Array>(
    'Payload',
    (value) => value instanceof Uint8Array,
    (value, context) => (value instanceof Uint8Array ? t.success(value) : t.failure(value, context)),
    t.identity,
  ),
)
