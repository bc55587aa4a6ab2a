import { parseResourceArn } from '../../../domain/aws/arn.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import { plural } from '../../../projections/queries/context/wording.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import { inspectServer } from '../../client/server-inspector.js'
import { collect } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { createClient, type Client, type ClientOptions } from '../client.js'
import { lookUp, noSuch, SENDERS, targetsOf } from '../find-resource.js'
import { wasProvisioned } from '../provisioner.js'
import { suggestion } from '../suggestion.js'
import { report, type OutputOptions } from '../terminal.js'

export interface UnsubscribeOptions extends ClientOptions, OutputOptions {
  readonly dryRun?: boolean
  readonly force?: boolean
}

type Part = Resource<'subscriber' | 'api-destination' | 'connection'>

const identityOf = ({ kind, name, arn }: Resource) => ({ kind, name, arn })

const removalInWords = (removed: readonly Resource[], dryRun: boolean): string => {
  const parts = removed.map((part) => `${part.kind} ${fullNameOf(part)}`).join(', ')
  return dryRun ? `It would remove: ${parts}. Nothing was changed.` : `Removed: ${parts}.`
}

const uses = (user: Resource, arn: string): boolean => {
  if (user.kind === 'api-destination') return user.connectionArn === arn
  return ('targetArn' in user && user.targetArn === arn) || (user.kind === 'pipe' && user.enrichmentArn === arn)
}

/** Follows a subscriber to its destination and that one's connection, and stops at the first that must stay. */
const partsOf = async (call: Client, subscriber: Resource<'subscriber'>, resources: readonly Resource[]) => {
  const destination = resources
    .filter((each) => each.kind === 'api-destination')
    .find(({ arn }) => uses(subscriber, arn))
  const connection = resources
    .filter((each) => each.kind === 'connection')
    .find(({ arn }) => arn === destination?.connectionArn)
  const removed: Part[] = [subscriber]
  for (const part of [destination, connection]) {
    if (!destination || !part) break
    const users = resources.filter((each) => uses(each, part.arn) && !removed.some(({ id }) => id === each.id))
    const reason =
      users.length > 0
        ? `it is used by ${users.map(fullNameOf).join(', ')}`
        : !(await wasProvisioned(call, part, destination.endpoint)) && 'subscribe did not make it'
    if (reason) return { removed, kept: [{ ...identityOf(part), reason }] }
    removed.push(part)
  }
  return { removed, kept: [] }
}

/** `subscribe` makes none of these, so nothing goes with them. No event is abandoned, so they need no `--force`. */
const removeOther = async (sender: Resource<'rule' | 'rule-target' | 'pipe'>, options: UnsubscribeOptions) => {
  const { dryRun = false } = options
  const call = createClient(options.endpoint, sender.region)
  const targets = sender.kind === 'rule' ? await targetsOf(sender, options) : sender.kind === 'pipe' ? [] : [sender]
  const [Name, EventBusName] = [parseResourceArn(sender.arn).name, sender.busArn]
  if (!dryRun) {
    if (targets.length > 0)
      await call('RemoveTargets', { Rule: Name, EventBusName, Ids: targets.map(({ targetId }) => targetId) })
    if (sender.kind === 'rule') await call('DeleteRule', { Name, EventBusName })
    if (sender.kind === 'pipe') await call('DeletePipe', { Name })
  }
  const removed = [...new Set([sender, ...targets])]
  report(
    options,
    { subscriberArn: sender.arn, dryRun, removed: removed.map(identityOf), kept: [], abandoned: 0 },
    removalInWords(removed, dryRun),
    sender.kind === 'pipe'
      ? 'The records that it has not delivered stay in its source.'
      : 'Events that were already matched are still delivered.',
  )
}

export const unsubscribe = async (given: string, options: UnsubscribeOptions): Promise<void> => {
  const { dryRun = false, force } = options
  const subscriber = await lookUp(SENDERS, given, options)
  if (!subscriber) throw noSuch('subscriber', given, options)
  if (subscriber.kind !== 'subscriber') return removeOther(subscriber, options)
  const { arn: subscriberArn, waiting, busArn } = subscriber
  const name = fullNameOf(subscriber)
  if (waiting > 0 && !force && !dryRun)
    throw new OperatorError(
      `${name} has ${plural(waiting, 'event')} waiting, which would never be delivered. Nothing was changed. To go ahead, add --force.`,
    )
  const call = createClient(options.endpoint, subscriber.region)
  const inspector = inspectServer(options.endpoint)
  const { selected: undelivered } = await inspector.dismiss({ subscriber: subscriberArn, dryRun: true })
  if (!dryRun) await call('DeleteSubscriber', { SubscriberArn: subscriberArn })
  // The users are listed last, which leaves another caller little time to start using what is about to go.
  const { removed, kept } = await partsOf(call, subscriber, await collect(inspector.resources({})))
  for (const { kind, name: Name } of dryRun ? [] : removed.slice(1))
    await call(kind === 'connection' ? 'DeleteConnection' : 'DeleteApiDestination', { Name })

  report(
    options,
    {
      subscriberArn,
      dryRun,
      removed: removed.map(identityOf),
      kept,
      abandoned: waiting,
      undelivered,
    },
    removalInWords(removed, dryRun),
    ...kept.map(({ kind, name, reason }) => `The ${kind} ${name} stays, because ${reason}.`),
    `The bus ${parseResourceArn(busArn).name} stays, with its events.`,
    ...(waiting > 0 ? [`That abandons ${plural(waiting, 'waiting event')}.`] : []),
    ...(undelivered > 0
      ? [
          `It leaves ${plural(undelivered, 'undelivered event')}, which a new subscriber of that name can redrive. To let go: ${suggestion(options, 'dismiss', name)}`,
        ]
      : []),
  )
}
