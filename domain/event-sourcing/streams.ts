/** The account and region that a resource lives in, or that a call is made in. */
export interface AccountRegion {
  readonly account: string
  readonly region: string
}

// The text before the first hyphen is the stream's category.
const named =
  (category: string) =>
  ({ account, region }: AccountRegion, name: string): string =>
    `${category}-${account}:${region}:${name}`

/** The name of every stream in the ledger. Streams named after a resource's name make that name unique. */
export const streams = {
  bus: named('bus'),
  classicBus: named('classicbus'),
  /** The name is the bus's and the rule's, with a colon between. */
  rule: named('rule'),
  archive: named('archive'),
  replay: named('replay'),
  pipe: named('pipe'),
  connection: named('connection'),
  apiDestination: named('destination'),
  eventSource: named('source'),
  partnerOffers: ({ account, region }: AccountRegion): string => `offers-${account}:${region}`,
  subscriber: (subscriberId: string): string => `subscriber-${subscriberId}`,
  busEvents: (busId: string): string => `events-${busId}`,
  deliveries: (busId: string): string => `deliveries-${busId}`,
  undelivered: (busId: string): string => `undelivered-${busId}`,
  erasures: (busId: string): string => `erasures-${busId}`,
  checkpoints: (pipeId: string): string => `checkpoints-${pipeId}`,
  captured: (busId: string): string => `captured-${busId}`,
  observed: (subscriberId: string): string => `observed-${subscriberId}`,
  /** The calls on an imported rule or subscriber, or the steps on an imported bus. */
  evidence: (id: string): string => `evidence-${id}`,
  /** Records whether this ledger is an imported copy, which sends nothing until it is released. */
  importState: 'custody',
  declarations: 'declarations',
  nodes: 'nodes',
  refusals: 'refusals',
  retention: 'retention',
  server: 'server',
  settings: 'settings',
} as const

export const categoryOf = (stream: string): string =>
  stream.includes('-') ? stream.slice(0, stream.indexOf('-')) : stream

/** The id in the name of a subscriber's stream, or of a bus's events, deliveries or undelivered events. */
export const idOf = (stream: string): string => stream.slice(stream.indexOf('-') + 1)
