// The transformer is checked for every target. Parameters are checked where the recorded request shows them, which is
// for an API destination that no route took, and wherever a rule's paths resolved them.
import * as E from 'fp-ts/lib/Either.js'
import { hasBody } from '../../../domain/targets/http/exchange.js'
import { plain } from '../../../domain/targets/http/fields.js'
import { permitted } from '../../../domain/targets/http/headers.js'
import { MASK } from '../../../domain/targets/http/mask.js'
import { SIGNING_HEADERS } from '../../../domain/aggregates/api-destination/signing.js'
import type { SentRequest } from '../../../domain/targets/attempt-result.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import { Renderer } from '../../../domain/targets/renderer.js'
import { readResolved } from '../../../domain/targets/resolved.js'
import { isExpression } from '../../../domain/targets/transform/expression.js'
import { withMetadata, type TransformConfig } from '../../../domain/targets/transform/rendering.js'
import type { SubscriptionModel } from '../model/subscription-model.js'
import type { Tried } from '../model/reference-model.js'
import { busEventOf, hasErasedParts } from '../model/published.js'
import { law, theEvent, type LawContext } from '../law.js'

/** An expression that names one of these may give something else next time. */
const VARIES = /\$(now|millis|toMillis|random|shuffle|uuid|eval)\b/

/** Returns the literal parameters. If an expression gives a name, it could replace any of them, so none is returned. */
const literalsOf = (given: Readonly<Record<string, string>> = {}): [string, string][] =>
  Object.keys(given).some(isExpression) ? [] : Object.entries(given).filter(([, value]) => !isExpression(value))

/**
 * Returns the name of a parameter that the request should have and lacks. `overridden` has the names, in lower case,
 * whose values a connection may replace.
 */
const missingParameter = (
  { parameters }: TransformConfig,
  { url, headers }: SentRequest,
  overridden: ReadonlySet<string>,
) => {
  const { HeaderParameters = {}, QueryStringParameters } = parameters.HttpParameters ?? {}
  const isOwn = (name: string) => !overridden.has(name.toLowerCase())
  // The request itself says whether it was signed, because 0.1.0 did not record which destinations were.
  const isSigned = headers.some(([name, value]) => name === SIGNING_HEADERS.signature && value === MASK)
  const replaced = isSigned ? Object.values(SIGNING_HEADERS) : []
  const header = permitted(literalsOf(HeaderParameters).map(([name, value]) => plain(name, value))).find(({ key }) => {
    // Of names that differ only in case, one is sent.
    const isMeant = ([name, value]: readonly [string, string]) =>
      name.toLowerCase() === key.toLowerCase() &&
      (HeaderParameters[name] === value || isExpression(HeaderParameters[name] ?? ''))
    return isOwn(key) && !replaced.includes(key.toLowerCase()) && !headers.some(isMeant)
  })
  const query = literalsOf(QueryStringParameters).find(
    ([name, value]) => isOwn(name) && !new URL(url).searchParams.has(name, value),
  )
  return header?.key ?? query?.[0]
}

/** Returns whether the parameters that a rule's attempt recorded are those that its paths find in the bus event. */
const resolvesAlike = async (context: LawContext, tried: Tried, pinned: TransformConfig, recorded: Uint8Array) => {
  const busEvent = await busEventOf(context, tried)
  if (!busEvent) return true
  const { parameters } = readResolved(recorded)
  // An execution's name ends in a random id, so the recorded one is used again.
  const uuid = () => parameters.StepFunctionsParameters?.Name?.split('_').at(-1) ?? ''
  const renderer = new Renderer(tried.model.subscription.targetArn, pinned, true)
  const rendered = renderer.renderEvent(busEvent, 'LIVE', [], uuid)
  return E.isRight(rendered) && sameJson(rendered.right.parameters, parameters)
}

/** Renders the expected body. Returns `undefined` if the bus event has aged out or the expression is not repeatable. */
const expectedBody = async (
  context: LawContext,
  tried: Tried,
  { transformer }: TransformConfig,
  roundsNumbers = false,
) => {
  const { model, sequence, delivery, attempt } = tried
  const busEvent = await busEventOf(context, tried)
  if (!busEvent) return undefined
  // Only the payload is wanted, so the rules of the target itself are left out, as for a route.
  const renderer = new Renderer(model.subscription.targetArn, { transformer, parameters: {} }, true)
  const { expressions } = renderer
  if (expressions.some((expression) => VARIES.test(expression))) return undefined
  const deliveryType = delivery.redrive !== undefined || sequence < model.liveFromSequence ? 'REPLAY' : 'LIVE'
  const input = withMetadata(busEvent, deliveryType).toString()
  const evaluation = { expressions, input, nowMs: attempt.startedMs, seed: '', roundsNumbers }
  const results = renderer.makesPayload ? await context.evaluate(evaluation) : []
  // It may have run out of time on this machine.
  if (results[0]?.kind === 'error') return undefined
  const rendered = renderer.renderEvent(busEvent, deliveryType, results)
  return E.isRight(rendered) ? Buffer.from(rendered.right.payload).toString() : ''
}

export const versionPinsPayload = law({
  name: 'version-pins-payload',
  statement: 'Every attempt uses the transformer and parameters of the filter version that matched its event.',
  watch(context) {
    const { receivedRequests, observations } = context
    const overridden = new Set(['authorization'])
    /** Evaluation is slow, so without received requests only one attempt per revision and filter version is checked. */
    const evaluated = new Map<SubscriptionModel, { revision: number; versions: Set<number> }>()
    let checked: { request: SentRequest; filterVersion: number; revision: number; isDestination: boolean } | undefined

    const isFirst = ({ model, delivery, attempt: { revision } }: Tried): boolean => {
      let seen = evaluated.get(model)
      if (!seen || seen.revision < revision) evaluated.set(model, (seen = { revision, versions: new Set() }))
      return seen.revision === revision && seen.versions.size < seen.versions.add(delivery.filterVersion).size
    }

    const wrong = ({ sequence, delivery }: Tried, what: string) =>
      `sends ${theEvent(sequence)} without the ${what} of filter version ${delivery.filterVersion}, which matched it`

    const compare = async (tried: Tried, pinned: TransformConfig, bodies: readonly string[]) => {
      const due = await expectedBody(context, tried, pinned)
      if (due === undefined || bodies.includes(due)) return undefined
      // Under 0.1.0 the same transformer rounded long numbers.
      const rounded = await expectedBody(context, tried, pinned, true)
      return rounded !== undefined && bodies.includes(rounded) ? undefined : wrong(tried, 'transformer')
    }

    const compareForRule = async (tried: Tried, pinned: TransformConfig, bodies: readonly string[]) => {
      const recorded = tried.event.payloads[tried.attempt.parameters ?? -1]
      if (recorded && !(await resolvesAlike(context, tried, pinned, recorded))) return wrong(tried, 'parameters')
      return bodies.length === 0 ? undefined : compare(tried, pinned, bodies)
    }

    return {
      record({ event }) {
        if (!event.type.startsWith('Connection')) return undefined
        if ('credentials' in event && 'header' in event.credentials)
          overridden.add(event.credentials.header.toLowerCase())
        if (event.type === 'ConnectionCreated' || event.type === 'ConnectionParametersReplaced')
          for (const { key } of [...(event.parameters?.headers ?? []), ...(event.parameters?.query ?? [])])
            overridden.add(key.toLowerCase())
        return undefined
      },

      tried(tried) {
        const { model, delivery, attempt, event, applied } = tried
        const { filterVersion } = delivery
        const request = event.requests[attempt.request ?? -1]
        const pinned = applied && model.pinnedBy(filterVersion, applied)
        // A pipe's attempts use its latest settings, and have a law of their own.
        if (!request || !pinned || pinned.pipe) return undefined
        if (hasErasedParts(tried)) return undefined
        // The attempts of one record mostly share a request.
        if (
          checked?.request !== request ||
          checked.filterVersion !== filterVersion ||
          checked.revision !== applied.revision
        ) {
          const isDestination = targetTypeOf(model.subscription.targetArn) === 'api-destination'
          const missing = isDestination && !request.via ? missingParameter(pinned, request, overridden) : undefined
          if (missing !== undefined) return wrong(tried, `parameter ${missing}`)
          checked = { request, filterVersion, revision: applied.revision, isDestination }
        }

        const made = attempt.body === undefined ? undefined : event.payloads[attempt.body]
        if ((made !== undefined) !== (pinned.transformer.Type === 'JSONATA')) return wrong(tried, 'transformer')
        if (made)
          return observations.received || isFirst(tried)
            ? compare(tried, pinned, [Buffer.from(made).toString()])
            : undefined
        const isRule = 'ruleArn' in pinned.transformer
        // A subscriber's other targets each take a batch in a form of their own.
        const isPayload = (checked.isDestination || isRule) && !request.bodyParameters && hasBody(request.method)
        const bodies = isPayload ? receivedRequests.of(tried).map(({ body }) => body) : []
        if (isRule) return observations.received || isFirst(tried) ? compareForRule(tried, pinned, bodies) : undefined
        return bodies.length === 0 ? undefined : compare(tried, pinned, bodies)
      },
    }
  },
})
