// What a classic bus of this ledger is given when it is the target of a rule, a subscriber or a pipe.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../aws/arn.js'
import { submitClassicEvent } from '../publishing/classic-submission.js'
import { reject, type Submission, type Submitted } from '../publishing/submission.js'
import { classicEntryOf, NO_ENVELOPE } from './classic-entry.js'
import { forwardedBy, isRuleArn } from './forwarding.js'
import type { CallConfig, RenderedEvent } from './invocation.js'

/** A rule passes the envelope on as it is, except that in another region it gets a new id. */
const passedOn = ({ arn, targetArn }: CallConfig, { busEvent: { entry }, payload }: RenderedEvent): Submission => {
  const { contentType, source, detailType, traceHeader } = entry
  const newId = parseArn(arn).region !== parseArn(targetArn).region && { takesEventId: true as const }
  return { entry: { contentType, source, detailType, traceHeader }, payload, document: undefined, ...newId }
}

/** A subscriber or a pipe calls PutEvents, which makes a new envelope. */
const putAgain = ({ arn, targetArn }: CallConfig, { busEvent, payload }: RenderedEvent, nowMs: number): Submitted => {
  const entry = classicEntryOf(payload)
  if (!entry) return reject(NO_ENVELOPE.message)
  // Raw data may claim any source. Only one that the first bus vouched for may be an AWS service's.
  const isService = entry.Source === busEvent.entry.source || undefined
  const { account } = parseArn(arn)
  return submitClassicEvent(entry, { account, region: parseArn(targetArn).region, nowMs, isService })
}

export const submitClassicForward = (config: CallConfig, rendered: RenderedEvent, nowMs: number): Submitted => {
  const submitted = isRuleArn(config.arn) ? E.right(passedOn(config, rendered)) : putAgain(config, rendered, nowMs)
  if (E.isLeft(submitted)) return submitted
  const entry = { ...submitted.right.entry, forwarded: forwardedBy(config, rendered) }
  return E.right({ ...submitted.right, entry })
}
