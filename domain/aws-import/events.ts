// What was imported from a bus that runs on AWS. It is kept for ever, is never delivered, and holds only what was
// observed.
import * as t from 'io-ts'
import { hash } from 'node:crypto'
import { parseResourceArn } from '../aws/arn.js'
import { Entry } from '../publishing/events.js'
import { domainEvent, Payloads } from '../event-sourcing/recorded.js'
import { SubscriberCreated } from '../aggregates/subscriber/events.js'

/** Opens the stream. All that is known of the bus is that something named it. */
const BusObserved = domainEvent('BusObserved', { arn: t.string })

/** Opens the stream of a classic bus, whose ARN holds no id. */
const ClassicBusObserved = domainEvent('ClassicBusObserved', { arn: t.string, id: t.string })

/** Returns the id of a resource on AWS. That of a classic one follows from its ARN, so every import agrees on it. */
export const importedIdOf = (arn: string): string => parseResourceArn(arn).id || hash('sha256', arn).slice(0, 25)

/** Up to 100 bus events that a target on AWS received, or that a log holds. Each entry has `seen`. They are in no order. */
const BusEventsCaptured = domainEvent('BusEventsCaptured', {
  account: t.string,
  entries: t.readonlyArray(Entry),
  payloads: Payloads,
})

export const CaptureEvent = t.union([BusObserved, ClassicBusObserved, BusEventsCaptured])
export type CaptureEvent = t.TypeOf<typeof CaptureEvent>

/** One DescribeSubscriber, in the form of a creation. It says nothing of earlier configurations. */
export const SubscriberObserved = domainEvent(
  'SubscriberObserved',
  { described: SubscriberCreated, revoked: t.boolean },
  { createdMs: t.number, modifiedMs: t.number },
)
export type SubscriberObserved = t.TypeOf<typeof SubscriberObserved>

/** Opens a rule's evidence stream. All that it says is that something named the rule. */
const RuleObserved = domainEvent('RuleObserved', { arn: t.string, id: t.string, busArn: t.string, busId: t.string })
export type RuleObserved = t.TypeOf<typeof RuleObserved>

/** A call on a rule or a subscriber, from CloudTrail or from a saved description. Calls are stored in no order. */
const CallObserved = domainEvent(
  'CallObserved',
  {
    /** Identifies the evidence, so that it is stored once. */
    key: t.string,
    operation: t.string,
    timeMs: t.number,
    /** The paths of the members that CloudTrail hid, which are left out of `request`. */
    hidden: t.readonlyArray(t.string),
    /** The targets that an accepted call did not change. */
    failedTargetIds: t.readonlyArray(t.string),
  },
  {
    /** It is spelled as the API spells it, and is absent if CloudTrail left it out. */
    request: t.UnknownRecord,
    actor: t.string,
    invokedBy: t.string,
    userAgent: t.string,
    requestId: t.string,
    /** Set if the call was refused. */
    errorCode: t.string,
    errorMessage: t.string,
  },
)
export type CallObserved = t.TypeOf<typeof CallObserved>

/** One thing that AWS says happened to a bus event. */
const ObservedStep = t.readonly(
  t.intersection([
    t.type({
      key: t.string,
      evidence: t.keyof({ 'dead-letter': null, 'bus-log': null, cloudtrail: null }),
      /** A bus log's `message_type`, or else `DEAD_LETTER` or `PutEvents`. */
      name: t.string,
    }),
    t.partial({
      timeMs: t.number,
      /** It is absent from a dead letter whose body had been transformed. */
      eventId: t.string,
      ruleArn: t.string,
      targetArns: t.readonlyArray(t.string),
      /** The steps of one delivery share this. */
      invocationId: t.string,
      actor: t.string,
      code: t.string,
      status: t.number,
      exhausted: t.string,
      attempts: t.number,
      retries: t.number,
    }),
  ]),
)
export type ObservedStep = t.TypeOf<typeof ObservedStep>

/** The parts of a step that may derive from the bus event's contents. */
export type StepContents = { readonly [Part in 'source' | 'detailType' | 'message' | 'input' | 'response']?: string }

/** Up to 100 steps on one classic bus. Each has its `StepContents`, as JSON, at the same place in `payloads`. */
const StepsObserved = domainEvent('StepsObserved', { steps: t.readonlyArray(ObservedStep), payloads: Payloads })

export const EvidenceEvent = t.union([RuleObserved, CallObserved, StepsObserved])
export type EvidenceEvent = t.TypeOf<typeof EvidenceEvent>

/** A bundle is being copied in, record by record. Until `LedgerImported` follows, the ledger is not whole. */
const ImportStarted = domainEvent('ImportStarted', { digest: t.string })

/**
 * This ledger is a copy. Until it is released, its server sends nothing and lets nothing age out. Its record bears the
 * latest time of the original, since the time from then to `importedMs` was no server's uptime.
 */
const LedgerImported = domainEvent('LedgerImported', {}, { importedMs: t.number })
const LedgerReleased = domainEvent('LedgerReleased', {})

/** A ledger that was made from a scoped bundle keeps the bundle's lines in this stream, for `verify` to check again. */
export const PROOF_STREAM = 'custody-proof'
const BundleLineKept = domainEvent('BundleLineKept', { line: t.string })

/** The import state of one copy of a ledger. These events are neither exported nor part of its digest. */
export const ImportStateEvent = t.union([ImportStarted, LedgerImported, LedgerReleased, BundleLineKept])
export type ImportStateEvent = t.TypeOf<typeof ImportStateEvent>
