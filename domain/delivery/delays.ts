// Some causes of a wait are known only to the node that delivers, so it records them with the attempts that waited.
import * as t from 'io-ts'

/** A shorter wait is neither recorded nor shown. */
export const WAIT_MIN_MS = 100

/** Why a delivery can be held back. Where two causes overlap, the earlier in this list is the one that is blamed. */
export const DELAY_CAUSES = [
  /** The node was stopping, or handing the bus over, or had no lease. */
  'handover',
  'rate-limit',
  /** The target seemed to be down, so the subscription made fewer calls at once. */
  'target-down',
  /** The subscription, or the whole node, had as many calls in flight as it may. */
  'turn',
  'memory',
  'batch',
  /** Bus events were being read, expressions evaluated, or credentials fetched. */
  'preparation',
  /** A call was cancelled before it was sent. */
  'recall',
  'replay',
  /** The node was starting, or taking the bus over. */
  'start',
  /** A record was being written. */
  'store',
  /** The process was frozen, or too busy to run a timer on time. */
  'stall',
  /** This summarizes earlier delays that there was no room to keep. */
  'backlog',
] as const
export type DelayCause = (typeof DELAY_CAUSES)[number]

const DelayCause = t.keyof(Object.fromEntries(DELAY_CAUSES.map((cause) => [cause, null])) as Record<DelayCause, null>)

/** A period in which one cause held a subscription's deliveries back. */
const Delay = t.readonly(t.type({ cause: DelayCause, fromMs: t.number, toMs: t.number }))
export type Delay = t.TypeOf<typeof Delay>

/** The optional members of a record of attempts or ends. Release 0.1.0 wrote neither. */
export const waitMembers = {
  /** The subscription's delays while these deliveries were waiting. */
  delays: t.readonlyArray(Delay),
  /** For each delivery that waited behind others of its FIFO group: its sequence number, and when that wait ended. */
  behindUntil: t.readonlyArray(t.readonly(t.tuple([t.number, t.number]))),
}
