import type { Evaluator } from '../jsonata/evaluator.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import type { LogSink } from '../observability/live-logs.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import type { TableStore } from '../storage/tables/table-store.js'
import type { HttpTransport } from '../delivery/targets/http/transport.js'
import type { ForwardListener } from '../delivery/targets/services/forwarder.js'
import type { Random } from '../support/random.js'
import type { Clock } from '../support/clock.js'
import type { Log } from '../support/log.js'

/** Everything that the bus needs from the world. Whoever opens these also closes them. */
export interface Ports {
  readonly ledger: EventStore
  readonly tables: TableStore
  readonly secrets: SecretStore
  readonly transport: HttpTransport
  readonly evaluator: Evaluator
  readonly clock: Clock
  readonly random: Random
  readonly log: Log
  /** Where subscribers' log records go. Absent, they are made only when asked for. */
  readonly logSink?: LogSink
  /** What operators know this process by. Give it exactly when other nodes may write the same ledger. */
  readonly nodeName?: string
  /** The step of a resume that can fail on AWS. Absent, it always succeeds. */
  readonly mayResume?: (subscriberArn: string) => boolean
  /** Told of each call to another bus of this ledger, which no transport or route sees. */
  readonly onForward?: ForwardListener
}
