import type { Shape } from '../../../domain/aws/shape.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import type { RouteKey, RouteKind } from '../../../domain/targets/routes.js'
import type { Evaluation, ExpressionResult } from '../../../domain/targets/transform/expression.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import type { StreamReader } from '../../ledger/read-stream.js'

export interface Revocation {
  readonly resource: ResourceEntry
  readonly recorded: RecordedEvent<DomainEvent>
}

/** What a running server's settings mean for delivery. The ledger does not record most of them. */
export interface Reach {
  /** How long an update takes to reach delivery. */
  readonly propagationDelayMs: number
  /** Absent if no route takes the target. */
  routeKindOf(journey: RouteKey): RouteKind | undefined
  /** Why the server will not call the target, if it will not. `endpoint` is that of an API destination. */
  objectionTo(journey: RouteKey, endpoint?: string): string | undefined
}

/**
 * All that an investigation may use. Reading lets other work run, and rejects once nobody wants the answer.
 * For most access keys it is only one account's part: see boundary/boundary.ts.
 */
export interface QueryContext extends StreamReader {
  /** On a running server they move on between one `await` and the next. */
  readonly projections: Projections
  /** When the question was asked. */
  readonly nowMs: number
  /** Whose question it is, if it came through the server. */
  readonly account?: string
  /** Absent where no server runs the ledger. */
  readonly reach?: Reach
  /** Present if other accounts' subscribers are hidden. Revoking one is the bus owner's deed, so it may see that much. */
  revocationsOn?(busId: string): Promise<Revocation[]>
  /** The next page of all streams, in order. Empty at the end. */
  readAll(afterPosition: bigint): Promise<RecordedEvent<DomainEvent>[]>
  /** Resolves once the projections hold that revision of the stream. */
  waitFor(stream: string, revision: number): Promise<void>
  /** Lets other work run, as reading does, in a long loop that reads nothing. */
  pause(): Promise<void>
  evaluate(evaluation: Evaluation): Promise<readonly ExpressionResult[]>
  /** Tells whoever waits how far long work has got. Cheap enough to call for every record. */
  progress(done: number, total: number): void
}

/** The answer is plain JSON, with times in ISO 8601, no member named `progress`, and never `error` alone. */
export interface Query<Request, Answer, From = QueryContext> {
  readonly request: Shape<Request>
  ask(context: From, request: Request): Promise<Result<Answer>>
}

/** A question whose answer is rows, which need not fit in memory together. */
export type Search<Request, Row, From = QueryContext> = Query<Request, AsyncIterable<Row> | Iterable<Row>, From>
