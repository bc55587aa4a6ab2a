import { sameJson } from '../../../domain/canonical-json.js'
import type { DeliveryEvent, FailedAttempt, SucceededAttempt } from '../../../domain/delivery/events.js'
import type { DeliveryType } from '../../../domain/publishing/bus-event.js'
import type { Subscriber } from '../../../domain/subscriber/state.js'
import { traitsOf } from '../../../domain/target/traits.js'
import { iso } from '../time.js'
import type { Attempt, Happening } from './answer.js'
import type { Case } from './case.js'
import { editionAt, type Dossier } from './dossier.js'
import { sentences } from './wording.js'

/** How a delivery was opened. */
export interface Opening {
  readonly filterVersion: number
  readonly deliveryType: DeliveryType
  readonly isRedrive: boolean
}

const whyThatOne = ({ filterVersion, isRedrive }: Opening, pinned: Subscriber, inForce: Subscriber): string =>
  sentences(
    isRedrive
      ? `It was redriven under filter version ${filterVersion}, which had this transformer.`
      : `It was matched by filter version ${filterVersion}, which had this transformer.`,
    !sameJson([pinned.transformer, pinned.parameters], [inForce.transformer, inForce.parameters]) &&
      `The transformer and parameters of version ${inForce.filterVersion} (${inForce.transformer.Type}) were for later matches only.`,
  )

/** A filter version keeps the transformer that it had when it was superseded. */
const transformerOf = (dossier: Dossier, opening: Opening, revision: number) => {
  const inForce = editionAt(dossier, revision).subscriber
  const pinned =
    dossier.editions.findLast(
      ({ subscriber, last }) => last.revision <= revision && subscriber.filterVersion <= opening.filterVersion,
    )?.subscriber ?? inForce
  return { pinned, reason: whyThatOne(opening, pinned, inForce) }
}

export const outcomeOf = ({
  request,
  status,
  code,
  message,
}: Pick<Attempt, 'request' | 'status' | 'code' | 'message'>): string => {
  if (status !== undefined) return `the target answered ${status}${code ? ` (${code})` : ''}.`
  const detail = message?.replace(/\.?$/, '.')
  return request ? `no answer came (${code}). ${detail}` : `the target was not called (${code}). ${detail}`
}

export const attemptOf = (
  { bodies }: Case,
  dossier: Dossier,
  opening: Opening,
  { requests, payloads }: Extract<DeliveryEvent, { attempts: unknown }>,
  made: SucceededAttempt & Partial<FailedAttempt>,
): Happening & Attempt => {
  const { number, durationMs, status, response, targetRequestId, code, message, retryAtMs } = made
  const { deliveryType } = opening
  const { pinned, reason } = transformerOf(dossier, opening, made.revision)
  const { transformer, filterVersion } = pinned
  const sent = made.request === undefined ? undefined : requests[made.request]
  const request = sent && {
    method: sent.method,
    url: sent.url,
    headers: sent.headers,
    body: bodies.placeOf(
      sent,
      traitsOf(pinned.targetArn),
      transformer,
      deliveryType,
      made.body === undefined ? undefined : payloads[made.body],
    ),
  }
  const retryAt = retryAtMs === undefined ? undefined : iso(retryAtMs)
  return {
    type: 'attempt',
    text: `Attempt ${number} took ${durationMs} ms: ${outcomeOf({ request, status, code, message })}`,
    number,
    durationMs,
    deliveryType,
    transformer: {
      type: transformer.Type,
      expression: transformer.JsonataConfiguration?.Expression,
      filterVersion,
      reason,
    },
    request,
    status,
    response,
    targetRequestId,
    code,
    message,
    retryAt,
  }
}
