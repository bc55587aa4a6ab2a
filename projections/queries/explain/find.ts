// Finds the bus event that an `explain` is about, given that the request may also name a bus or a subscriber.
import * as E from 'fp-ts/lib/Either.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf, nameIn, resolveBus, resolveSubscriber, resourcesNamed } from '../context/resolve-name.js'
import { sentences } from '../context/wording.js'
import { withHashChecks } from '../readers/damage.js'
import { locate, locateOn, type Located } from '../readers/locate.js'
import type { ExplainRequest } from './explain.js'

/** A sequence number is looked for first on the bus that was named, or else on the subscriber's. */
const find = async (context: QueryContext, { event, subscriber, bus }: ExplainRequest): Promise<Result<Located>> => {
  const { projections } = context
  const named = bus ?? subscriber
  if (named === undefined) return locate(context, event)
  const resolved = (bus === undefined ? resolveSubscriber : resolveBus)(projections, named)
  const likeliest = E.isRight(resolved) && projections.directory.byId(busIdOf(resolved.right))
  const buses = likeliest ? [likeliest] : []
  const located = await locate(context, event, buses)
  if (E.isRight(located)) return located

  const anywhere = await locate(context, event)
  if (E.isRight(anywhere) && anywhere.right.busEvent.entry.missingBus === nameIn(named)) return anywhere
  if (bus === undefined) return anywhere
  return E.isLeft(resolved)
    ? resolved
    : locateOn(context, event, resolved.right, resourcesNamed(projections, bus, resolved.right))
}

/** The search reads other events' records too. Their damage matters only if the event is not found. */
export const findEvent = async (unchecked: QueryContext, request: ExplainRequest): Promise<Result<Located>> => {
  const { context, found: damageFound } = withHashChecks(unchecked, { givesUnreadable: true })
  const found = await find(context, request)
  if (E.isRight(found)) return found
  return refuse(found.left.code, sentences(found.left.message, ...damageFound().map(({ summary }) => summary)))
}
