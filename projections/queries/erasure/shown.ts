// How an answer says that a bus event has been erased.
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import type { Erasure } from '../../delivery/erasures.js'
import { callerName } from '../context/callers.js'
import { iso } from '../context/time.js'

/** Another account is told only when it happened. */
export interface ShownErasure {
  readonly time: string
  readonly caller?: Caller
  readonly reason?: string
}

export const shownErasure = (erasure: Erasure | undefined): ShownErasure | undefined =>
  erasure && { time: iso(erasure.timeMs), caller: erasure.caller, reason: erasure.reason }

/** Continues a sentence that ends in "erased". */
export const erasureInWords = ({ time, caller, reason }: ShownErasure): string =>
  `${caller ? `by ${callerName(caller)} ` : ''}at ${time}${reason === undefined ? '' : `, for the reason ${JSON.stringify(reason)}`}`

export const erasureNotes = (erasure: ShownErasure | undefined): string[] =>
  erasure ? [`Its contents were erased ${erasureInWords(erasure)}.`] : []
