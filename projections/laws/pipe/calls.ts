// Laws about what a pipe sends, and in which order.
import * as E from 'fp-ts/lib/Either.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { receivedRecordOf } from '../../../domain/pipes/records.js'
import { StageRenderer } from '../../../domain/pipes/stage.js'
import { MASK } from '../../../domain/targets/http/mask.js'
import { textKey } from '../../tables/tables.js'
import { law, theEvent, type LawContext } from '../law.js'
import { busEventOf, hasErasedParts } from '../model/published.js'
import type { Step, Tried } from '../model/reference-model.js'
import type { Received } from '../observations.js'

export const returnsKeepOrder = law({
  name: 'returns-keep-order',
  statement: "Once a record is returned to a pipe's source, none that waited behind it in its group or shard is tried.",
  watch({ notes }) {
    /** By group, the first record of the last return, and that return's position. */
    const returnsOf = ({ model }: Step) =>
      notes.paged<string, { sequence: number; position: number }>(`returns/${model.subscription.id}`)
    return {
      ended(ended, recorded) {
        const { sequence, delivery, event } = ended
        if (event.end !== 'returned' || delivery.group === undefined) return undefined
        const position = Number(recorded.position)
        const known = returnsOf(ended).get(textKey(delivery.group))
        if (known?.position !== position || sequence < known.sequence)
          returnsOf(ended).set(textKey(delivery.group), { sequence, position })
        return undefined
      },
      tried(tried) {
        const { model, sequence, delivery } = tried
        if (!model.subscription.pipe || delivery.group === undefined || delivery.redrive) return undefined
        const returned = returnsOf(tried).get(textKey(delivery.group))
        return returned && returned.sequence < sequence && delivery.position < returned.position
          ? `tries ${theEvent(sequence)}, though ${theEvent(returned.sequence)}, ahead of it, had been returned`
          : undefined
      },
    }
  },
})

const textOf = (bytes: Uint8Array | undefined): string => Buffer.from(bytes ?? []).toString()

/** Returns whether the recorded text is the one that was sent, or is in it, apart from what was masked. */
const isPartOf = (recorded: string, sent: string): boolean => {
  let at = 0
  return recorded.split(MASK).every((part) => (at = sent.indexOf(part, at)) >= 0)
}

/** Returns whether the first stage was sent what its template makes of the record. Time is not in the ledger. */
const followsTemplate = async (context: LawContext, tried: Tried, subscription: Subscription): Promise<boolean> => {
  const { attempt, event } = tried
  const { enrichment, target, sourceArn } = subscription.pipe!
  const stage = enrichment ?? target
  const recorded = textOf(event.payloads[(attempt.enrichment ?? attempt).body ?? -1])
  const busEvent = await busEventOf(context, tried)
  if (!busEvent || stage.template?.includes('ingestion-time')) return true
  const record = receivedRecordOf(busEvent, { sourceArn, roleArn: subscription.roleArn })
  const rendered = new StageRenderer(stage, subscription.arn, subscription.pipe!).render(record, 0)
  if (E.isLeft(rendered)) return false
  const due = textOf(rendered.right.payload)
  // An enrichment's body holds a whole batch, in which the enrichment's own secrets are masked too.
  return enrichment ? recorded.includes(due) || recorded.includes(MASK) : recorded === due
}

export const stagesAreRecorded = law({
  name: 'stages-are-recorded',
  statement:
    'A pipe sends what its latest template makes of a record, calls its target only if the enrichment gave records, and records each request as its enrichment or target got it.',
  watch(context) {
    const { receivedRequests, observations } = context
    /** Without received requests, one attempt is rendered again for each revision. */
    const rendered = new Set<string>()
    /** The attempts of a batch share their bodies, and are in one record. */
    let compared = new Set<Uint8Array | undefined>()

    const wasReceived = (tried: Tried, arn: string, body: number | undefined): boolean => {
      const bytes = tried.event.payloads[body ?? -1]
      if (compared.size === compared.add(bytes).size) return true
      const { startedMs, durationMs } = tried.attempt
      // A GET has no body, and a connection may add members to an object.
      const isIt = ({ targetArn, at, body: sent }: Received) =>
        targetArn === arn &&
        startedMs <= at &&
        at <= startedMs + durationMs &&
        (sent === '' || isPartOf(textOf(bytes).replace(/^\{|\}$/g, ''), sent))
      return receivedRequests.from(tried.model.subscription.arn).some(isIt)
    }

    const check = async (tried: Tried, subscription: Subscription) => {
      const { sequence, attempt, event } = tried
      const { enrichment, target } = subscription.pipe!
      const isSent = attempt.request !== undefined
      if (isSent && enrichment && !attempt.enrichment?.recordCount)
        return `sends ${theEvent(sequence)} to the target, though the enrichment gave nothing`
      if (event.type === 'DeliveryAttemptsSucceeded' && !isSent && attempt.enrichment?.recordCount !== 0)
        return `has ${theEvent(sequence)} delivered, though the target was not called`
      if ((attempt.enrichment ?? attempt).request === undefined || hasErasedParts(tried)) return undefined
      const isFirst = rendered.size < rendered.add(`${subscription.id} ${attempt.revision}`).size
      if ((isFirst || observations.received) && !(await followsTemplate(context, tried, subscription)))
        return `sends ${theEvent(sequence)} without the template that was in force`
      if (!observations.received) return undefined
      if (enrichment && !wasReceived(tried, enrichment.arn, attempt.enrichment?.body))
        return `shows a request for ${theEvent(sequence)} that the enrichment did not get`
      return isSent && !wasReceived(tried, target.arn, attempt.body)
        ? `shows a request for ${theEvent(sequence)} that the target did not get`
        : undefined
    }

    return {
      record: () => void (compared = new Set()),
      tried: (tried) => tried.applied?.subscription.pipe && check(tried, tried.applied.subscription),
    }
  },
})
