// Renders what a configuration would send for a bus event, with the renderer that delivery uses.
import * as E from 'fp-ts/lib/Either.js'
import type { Failure } from '../../../domain/targets/attempt-result.js'
import type { BusEvent, DeliveryType } from '../../../domain/publishing/bus-event.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { UNIVERSAL_INPUT } from '../../../domain/targets/parameter-blocks.js'
import { previewCall, previewRequest, type Endpoint, type Preview } from './preview.js'
import { Renderer } from '../../../domain/targets/renderer.js'
import type { RouteKind } from '../../../domain/targets/routes.js'
import { withMetadata } from '../../../domain/targets/transform/rendering.js'
import type { QueryContext } from '../context/query.js'
import { shown } from '../context/payload.js'
import { usesRandom, withoutRandomness } from './randomness.js'
import { differencesIn, flattened, type Difference, type FlatParameters } from './differences.js'
import { failurePolicyOf } from '../../../domain/delivery/failure-policy.js'
import { receivedRecordOf } from '../../../domain/pipes/records.js'
import { StageRenderer } from '../../../domain/pipes/stage.js'

interface Sent {
  readonly body: string
  readonly parameters: FlatParameters
}

/** A Left says why the event cannot be sent. */
export type RenderResult = E.Either<Failure, Preview>

/** What determines a request besides the subscriber. No update of the subscriber changes it. */
export interface Target {
  readonly route?: RouteKind
  /** Absent unless the target is an API destination that exists here, as does its connection. */
  readonly endpoint?: Endpoint
}

export interface Previewer {
  readonly usesRandom: boolean
  render(busEvent: BusEvent, deliveryType: DeliveryType): Promise<RenderResult>
  renderWithoutRandomness(busEvent: BusEvent, deliveryType: DeliveryType): Promise<RenderResult>
}

/** The ledger does not record routes, and they do not apply to a subscription on AWS. */
export const targetOf = (
  { projections, deliverySettings }: QueryContext,
  { arn, targetArn }: Subscription,
  isOnAws = false,
): Target => {
  const destination = projections.apiDestinations.byArn(targetArn)
  const connection = destination && projections.connections.byArn(destination.connectionArn)
  return {
    route: isOnAws ? undefined : deliverySettings?.routeKindOf({ subscriberArn: arn, targetArn }),
    endpoint: connection && { destination, connection },
  }
}

/** Bytes that are not text differ from the text of their Base64, so the encoding counts as a parameter. */
export const sentOf = ({ body = new Uint8Array(), parameters }: Preview): Sent => {
  const payload = shown(body)
  return 'text' in payload
    ? { body: payload.text, parameters: flattened(parameters) }
    : { body: payload.base64, parameters: flattened({ ...parameters, bodyEncoding: 'base64' }) }
}

/** Renders what a pipe's first stage would be sent for a record, as a batch of one. */
const pipePreviewerOf = (
  { nowMs }: QueryContext,
  subscription: Subscription,
  { route, endpoint }: Target,
): Previewer => {
  const { arn, roleArn } = subscription
  const pipe = subscription.pipe!
  const stage = pipe.enrichment ?? pipe.target
  const records = new StageRenderer(stage, arn, pipe)
  const calls = new Renderer(stage.arn, { transformer: { Type: 'JSONATA' }, parameters: {} }, route !== undefined)
  const config = { ...subscription, targetArn: stage.arn, batching: { MaxBatchSize: Infinity } }
  const render = (busEvent: BusEvent) => {
    const record = receivedRecordOf(busEvent, { sourceArn: pipe.sourceArn, roleArn })
    const preview = E.flatMap(records.render(record, nowMs), (rendered) => {
      const load = { ...rendered, busEvent, entryId: record.id }
      return calls.plansRequest && endpoint
        ? previewRequest(endpoint, load)
        : previewCall(calls, config, load, [], route)
    })
    const called = { [pipe.enrichment ? 'Enrichment' : 'Target']: stage.arn }
    return Promise.resolve(
      E.map(({ body, parameters }: Preview) => ({ body, parameters: { ...called, ...parameters } }))(preview),
    )
  }
  return { usesRandom: false, render, renderWithoutRandomness: render }
}

/** Parameters that are resolved for a whole batch are tried on a batch of one. */
export const previewerOf = (context: QueryContext, subscription: Subscription, target: Target): Previewer => {
  if (subscription.pipe) return pipePreviewerOf(context, subscription, target)
  const { route, endpoint } = target
  const renderer = new Renderer(subscription.targetArn, subscription, route !== undefined)

  const classify = (failure: Failure): Failure =>
    failurePolicyOf(subscription).classify(failure, { failure }, renderer.capabilities.type)

  const renderWith = (rewrite: (expression: string) => string): Previewer['render'] => {
    const [forEvent, forBatch] = [renderer.expressions.map(rewrite), renderer.batchExpressions.map(rewrite)]
    return async (busEvent, deliveryType) => {
      const evaluate = async (expressions: readonly string[], asBatch: boolean) => {
        if (expressions.length === 0) return []
        const events = withMetadata(busEvent, deliveryType).toString()
        const input = asBatch ? `[${events}]` : events
        return context.evaluate({ expressions, input, nowMs: context.nowMs, seed: busEvent.entry.id })
      }
      const [ofEvent, ofBatch] = await Promise.all([evaluate(forEvent, false), evaluate(forBatch, true)])
      const preview = E.flatMap(renderer.renderEvent(busEvent, deliveryType, ofEvent), (load) =>
        renderer.plansRequest && endpoint
          ? previewRequest(endpoint, load)
          : previewCall(renderer, subscription, load, ofBatch, route),
      )
      // A rule's target may be given another ARN, which is a difference even if the request is the same.
      return E.bimap(classify, ({ body, parameters }: Preview) => ({
        body,
        parameters: { Arn: subscription.targetArn, ...parameters },
      }))(preview)
    }
  }

  return {
    usesRandom: [...renderer.expressions, ...renderer.batchExpressions].some(usesRandom),
    render: renderWith((expression) => expression),
    renderWithoutRandomness: renderWith(withoutRandomness),
  }
}

/** The parameters come first, since they are few and a body's differences may be cut short. */
export function* differencesBetween(before: Sent, after: Sent): Generator<Difference> {
  for (const path of new Set([...before.parameters.keys(), ...after.parameters.keys()])) {
    const [from, to] = [before.parameters.get(path), after.parameters.get(path)]
    if (path === UNIVERSAL_INPUT && from !== undefined && to !== undefined) yield* differencesIn(path, from, to)
    else if (from !== to) yield { path, from: JSON.stringify(from), to: JSON.stringify(to) }
  }
  yield* differencesIn('body', before.body, after.body)
}
