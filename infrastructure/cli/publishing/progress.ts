import type { EntryResult } from '../../../domain/publishing/publish.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { Unanswered } from '../../client/send.js'
import type { InputError, InputPosition } from '../../support/input/values.js'
import { OperatorError } from '../../support/operator-error.js'
import { Refused } from '../failures.js'

/** This is the most entries in one request, so every failure among the events that were sent is named. */
const FAILURES_NAMED_MAX = 100

interface PublishResult {
  published: number
  failed: number
  readonly failures: InputError[]
  /** Everything up to this place in the input was published, except for the failures. */
  through?: InputPosition
  /** The events of a request that got no answer. */
  unconfirmed?: { readonly count: number; readonly from: InputPosition; readonly through: InputPosition }
  /** Why publishing stopped, where no one event is to blame. */
  error?: string
}

const placeOf = ({ line, item }: InputPosition): InputPosition => ({ line, item })

const inWords = ({ line, item }: InputPosition): string =>
  item === undefined ? `line ${line}` : `item ${item} (line ${line})`

/** Tracks exactly which events were and were not published. */
export class PublishProgress {
  readonly result: PublishResult = { published: 0, failed: 0, failures: [] }

  get isClean(): boolean {
    return this.result.failed === 0 && this.result.error === undefined
  }

  fail(fault: InputError): void {
    if (++this.result.failed <= FAILURES_NAMED_MAX) this.result.failures.push(fault)
  }

  stop(reason: string): void {
    this.result.error = reason
  }

  answered(batch: readonly InputPosition[], results: readonly EntryResult[]): void {
    for (const [index, result] of results.entries()) {
      const place = placeOf(batch[index]!)
      if ('ErrorCode' in result) this.fail({ ...place, problem: `${result.ErrorCode}: ${result.ErrorMessage}` })
      else {
        this.result.published++
        this.result.through = place
      }
    }
  }

  /** Records that a whole request failed. After an internal error, its events may still have been published. */
  unanswered(batch: readonly InputPosition[], error: unknown): void {
    if (!(error instanceof OperatorError)) throw error
    this.stop(error.message)
    const count = batch.length
    if (error instanceof Unanswered || (error instanceof Refused && error.code === 'InternalException'))
      this.result.unconfirmed = { count, from: placeOf(batch[0]!), through: placeOf(batch.at(-1)!) }
    else this.result.failed += count
  }

  problems(): string[] {
    const { failures, failed, error } = this.result
    const named = failures.map((fault) => `${inWords(fault)}: ${fault.problem}`)
    if (error !== undefined) return [...named, error]
    return failed > named.length ? [...named, `and ${failed - named.length} more`] : named
  }

  summary(bus: string): string {
    const { published, failures, through, unconfirmed } = this.result
    const count = `Published ${plural(published, 'event')} to ${bus}`
    if (this.isClean) return `${count}.`
    const doubt = unconfirmed
      ? ` The server did not confirm ${inWords(unconfirmed.from)} to ${inWords(unconfirmed.through)}, which may or may not have been published.`
      : ''
    if (!through) return unconfirmed ? `${count}.${doubt} Nothing after that was.` : 'Nothing was published.'
    const gaps = failures.some((fault) => (fault.item ?? fault.line) < (through.item ?? through.line))
    return `${count}: all up to and including ${inWords(through)}${gaps ? ', but for those named' : ''}.${doubt} Nothing after that was published.`
  }
}
