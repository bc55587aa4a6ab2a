import type { DomainEvent } from '../../domain/catalogue.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import type { Evaluator } from '../jsonata/evaluator.js'
import type { LogSink } from '../observability/live-logs.js'
import type { HttpTransport } from '../delivery/targets/http/transport.js'
import type { ForwardListener } from '../delivery/targets/services/forwarder.js'
import type { Random } from '../support/random.js'
import type { Clock } from '../support/clock.js'
import type { Log } from '../support/log.js'
import type { Storage } from '../storage/open-storage.js'
import type { Sources } from '../pipes/sources.js'

/** Everything that the bus needs from the world. Whoever opens these also closes them. */
export interface Ports extends Storage {
  readonly transport: HttpTransport
  readonly evaluator: Evaluator
  readonly clock: Clock
  readonly random: Random
  readonly log: Log
  /** The queues and streams that pipes read. Without it, they are those that `endpoints` and `useAws` name. */
  readonly sources?: Sources
  /** Where subscribers' log records go. Without it, they are made only when a query asks for them. */
  readonly logSink?: LogSink
  /** May refuse an accepted decision just before it is appended. The test kit injects faults with it. */
  readonly veto?: (stream: string, events: readonly DomainEvent[]) => Result<void>
  /** Called for each delivery to another bus of this ledger, which no transport or route sees. */
  readonly onForward?: ForwardListener
}
