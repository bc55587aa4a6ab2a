// Applies declarations by calling the API as any client would, so `history` shows what the configuration did.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../domain/aws/arn.js'
import { tagsOf, type Declaration, type Kind, type Members } from '../../domain/declarations/declaration.js'
import type { DeclarationEvent } from '../../domain/declarations/events.js'
import type { Result, Refusal } from '../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { targetTypeOf } from '../../domain/targets/target-types.js'
import { apiOf } from '../api/apis.js'
import { finishTransition } from '../api/operations/follow-ups.js'
import type { Service } from '../api/service.js'
import { OperatorError } from '../support/operator-error.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import { Planner, refused, type Step } from './plan.js'
import { keyPrefixOf, readDeclarations } from '../settings/resources.js'

const LISTED_MAX = 20

/** What each kind is called in its operations, and the member by which an update names it. */
const API = {
  buses: { noun: 'EventBus', byArn: 'EventBusArn' },
  connections: { noun: 'Connection', byArn: undefined },
  apiDestinations: { noun: 'ApiDestination', byArn: undefined },
  subscribers: { noun: 'Subscriber', byArn: 'SubscriberArn' },
} satisfies Record<Kind, unknown>

const callsFor = ({ declaration, revision: { tagKeys }, arn }: Step, request: Members): [string, Members][] => {
  const { noun, byArn } = API[declaration.kind]
  if (!arn) return [[`Create${noun}`, request]]
  const calls: [string, Members][] = []
  if (Object.keys(request).length > 0)
    calls.push([`Update${noun}`, { ...request, ...(byArn ? { [byArn]: arn } : { Name: declaration.name }) }])
  const tags = Object.entries(tagsOf(declaration)).filter(([key]) => tagKeys.includes(key))
  const TagKeys = tagKeys.filter((key) => !Object.hasOwn(tagsOf(declaration), key))
  if (TagKeys.length > 0) calls.push(['UntagResource', { ResourceArn: arn, TagKeys }])
  if (tags.length > 0) calls.push(['TagResource', { ResourceArn: arn, Tags: Object.fromEntries(tags) }])
  return calls
}

const applyStep = async (
  context: Context,
  service: Service,
  home: AccountRegion,
  step: Step,
  members: Members,
): Promise<Result<void>> => {
  const { random, log, projections, settings } = context
  const { kind, name, path } = step.declaration
  for (const [operation, request] of callsFor(step, members)) {
    const caller = { ...home, keyLabel: 'configuration', verified: true, requestId: random.uuid() }
    const result = await service(apiOf(operation), operation, request, caller)
    if (E.isLeft(result)) return result
    // What is declared on the bus cannot wait for it, because nothing is served until all is applied.
    const atOnce = { ...context, settings: { ...settings, busTransitionMs: 0 } }
    if (kind === 'buses') await finishTransition(atOnce, projections.buses.byName(home, name))
  }
  await record(context, [step.done])
  log.info({ path, name }, step.arn ? 'Updated a declared resource' : 'Created a declared resource')
  return E.right(undefined)
}

const record = (context: Context, events: DeclarationEvent[]) =>
  recordOrFail(context, streams.declarations, { cause: 'configuration' }, () => events)

const listed = (steps: readonly Step[]): string => {
  const named = steps.slice(0, LISTED_MAX).map(({ declaration: { path, name } }) => `${path} ('${name}')`)
  return named.join(', ') + (steps.length > LISTED_MAX ? ` and ${steps.length - LISTED_MAX} more` : '')
}

/** Makes the error for a refused step. No transaction spans streams, so it lists the earlier steps, which stand. */
const stoppedAt = (steps: readonly Step[], step: Step, refusal: Refusal): OperatorError => {
  const [before, after] = [steps.slice(0, steps.indexOf(step)), steps.slice(steps.indexOf(step) + 1)]
  const lines = [
    refused(step.declaration, refusal).message,
    before.length > 0
      ? `Applied before it, and still in force: ${listed(before)}.`
      : 'No declaration before it changed.',
    after.length > 0 && `Not applied: ${listed(after)}.`,
    'The next start carries on from there.',
  ]
  return new OperatorError(lines.filter(Boolean).join('\n'))
}

/**
 * Warns of a declaration that refers to something deleted. A resource that is recreated has a new ARN, so the file can
 * look right while nothing is delivered.
 */
const warningOf = ({ projections }: Context, { kind }: Declaration, arn: string | undefined): string | undefined => {
  const { apiDestinations, buses, connections, subscribers } = projections
  if (!arn) return 'A declared resource has been deleted. Change its declaration to make it again.'
  if (kind === 'apiDestinations' && !connections.byArn(apiDestinations.byArn(arn)!.connectionArn))
    return "A declared API destination's connection has been deleted. Give it another with UpdateApiDestination."
  if (kind !== 'subscribers') return undefined
  const { targetArn } = subscribers.byId(parseResourceArn(arn).id)!
  const type = targetTypeOf(targetArn)
  const isGone =
    (type === 'api-destination' && !apiDestinations.byArn(targetArn)) ||
    (type === 'custom-bus' && !buses.byId(parseResourceArn(targetArn).id))
  return isGone
    ? "A declared subscriber's target has been deleted. Declare the subscriber under another name."
    : undefined
}

/** Applies what has changed in the declarations since they were last applied. It deletes nothing. */
export const applyDeclarations = async (context: Context, service: Service, secrets: SecretStore): Promise<void> => {
  const { resources } = context.settings
  if (resources === undefined) return
  const read = readDeclarations(resources, process.env)
  if (E.isLeft(read)) throw new OperatorError(`${read.left.join('. ')}.`)
  const { home, declarations } = read.right
  await context.withLock(streams.declarations, async () => {
    const planner = new Planner(context, secrets, home)
    const steps: Step[] = []
    for (const declaration of declarations) {
      const step = await planner.stepFor(declaration)
      if (step) steps.push(step)
    }
    for (const step of steps) {
      const applied = await applyStep(context, service, home, step, planner.requestFor(step))
      if (E.isLeft(applied)) throw stoppedAt(steps, step, applied.left)
    }

    for (const declaration of declarations) {
      const warning = warningOf(context, declaration, planner.find(declaration))
      if (warning) context.log.warn({ path: declaration.path, name: declaration.name }, warning)
    }
    const declared = new Set(declarations.map(({ key }) => key))
    const withdrawn = context.projections.declarations
      .all()
      .filter(({ key }) => key.startsWith(keyPrefixOf(home)) && !declared.has(key))
    for (const { key } of withdrawn)
      context.log.warn({ key }, 'A resource is no longer declared. It stays in force until it is deleted.')
    await record(
      context,
      withdrawn.map(({ key }) => ({ type: 'DeclarationWithdrawn', key })),
    )
  })
}
