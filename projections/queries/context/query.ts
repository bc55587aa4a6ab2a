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
export interface DeliverySettings {
  /** How long an update takes to reach delivery. */
  readonly propagationDelayMs: number
  /** Returns `undefined` if no route covers the target. */
  routeKindOf(routeKey: RouteKey): RouteKind | undefined
  /** Says why the server will not call the target, if it will not. `endpoint` is that of an API destination. */
  whyUnreachable(routeKey: RouteKey, endpoint?: string): string | undefined
}

/**
 * All that a query may use: the projections, and readers of the ledger. A read lets other work run, and rejects once
 * the query is cancelled. Most access keys get only their own account's part: see account-scope/scope-to-account.ts.
 */
export interface QueryContext extends StreamReader {
  /** On a running server, the projections advance between one `await` and the next. */
  readonly projections: Projections
  /** When the query was asked. */
  readonly nowMs: number
  /** The caller's account, if the query came through the server. */
  readonly account?: string
  /** It is absent where no server runs the ledger. */
  readonly deliverySettings?: DeliverySettings
  /** Lists the revocations on a bus, where other accounts' resources are hidden. The bus's owner made them. */
  revocationsOn?(busId: string): Promise<Revocation[]>
  /** Reads the next page of all streams, in order. The page is empty at the end of the ledger. */
  readAll(afterPosition: bigint): Promise<RecordedEvent<DomainEvent>[]>
  /** Resolves once the projections hold that revision of the stream. */
  waitFor(stream: string, revision: number): Promise<void>
  /** Lets other work run, as reading does, in a long loop that reads nothing. */
  pause(): Promise<void>
  evaluate(evaluation: Evaluation): Promise<readonly ExpressionResult[]>
  /** Reports how far long work has got. It is cheap enough to call for every record. */
  progress(done: number, total: number): void
}

/**
 * A query: the shape of its request, and the function that answers it. The answer is plain JSON with ISO 8601 times. It
 * must not have a member named `progress`, or `error` as its only member, since the HTTP API gives those a meaning.
 */
export interface Query<Request, Answer, From = QueryContext> {
  readonly request: Shape<Request>
  ask(context: From, request: Request): Promise<Result<Answer>>
}

/** A query whose answer is a sequence of rows, which need not fit in memory together. */
export type Search<Request, Row, From = QueryContext> = Query<Request, AsyncIterable<Row> | Iterable<Row>, From>
