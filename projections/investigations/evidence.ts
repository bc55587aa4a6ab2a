import type { StructureShape } from '../../domain/api/shape.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { Recorded } from '../../domain/recorded.js'
import type { Refusable } from '../../domain/refusal.js'
import type { Evaluation, ExpressionResult } from '../../domain/transform/expression.js'
import type { Projections } from '../projections.js'
import type { StreamReader } from './reading.js'

/** All that an investigation may use. Reading lets other work run, and rejects once nobody wants the answer. */
export interface Evidence extends StreamReader {
  /** On a running server they move on between one `await` and the next. */
  readonly projections: Projections
  /** When the question was asked. */
  readonly nowMs: number
  /** The next page of all streams, in order. Empty at the end. */
  readAll(afterPosition: bigint): Promise<Recorded<DomainEvent>[]>
  /** Resolves once the projections hold that revision of the stream. */
  waitFor(stream: string, revision: number): Promise<void>
  /** Lets other work run, as reading does, in a long loop that reads nothing. */
  pause(): Promise<void>
  evaluate(evaluation: Evaluation): Promise<readonly ExpressionResult[]>
  /** Tells whoever waits how far long work has got. Cheap enough to call for every record. */
  progress(done: number, total: number): void
}

/** The answer is plain JSON, with times in ISO 8601, and has no member named `error` or `progress`. */
export interface Question<Request, Answer, From = Evidence> {
  readonly request: StructureShape<Request>
  ask(evidence: From, request: Request): Promise<Refusable<Answer>>
}

/** A question whose answer is rows, which need not fit in memory together. */
export type Search<Request, Row, From = Evidence> = Question<Request, AsyncIterable<Row> | Iterable<Row>, From>
