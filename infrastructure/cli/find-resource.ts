import { parseArn } from '../../domain/aws/arn.js'
import { fullNameOf } from '../../projections/queries/context/resolve-name.js'
import type { Resource } from '../../projections/queries/overview/resources.js'
import type { ResourceKind } from '../../projections/resources/kinds.js'
import { inspectServer } from '../client/server-inspector.js'
import { collect } from '../queries/inspector.js'
import { OperatorError } from '../support/operator-error.js'
import { createClient, regionOf, type ClientOptions } from './client.js'

/**
 * Looks up a resource by name, `BUS/NAME` or ARN, and returns `undefined` if there is none. `--region` confines the
 * search for a name. Otherwise the default region is tried first and then the others, since a program may have used
 * another.
 */
export const lookUp = async <K extends ResourceKind>(
  oneOrMore: K | readonly K[],
  given: string,
  options: ClientOptions,
): Promise<Resource<K> | undefined> => {
  const kinds: readonly ResourceKind[] = [oneOrMore].flat()
  const everywhere = (await collect(inspectServer(options.endpoint).resources({ named: given }))).filter((resource) =>
    kinds.includes(resource.kind),
  )
  const nearby = everywhere.filter(({ region, arn }) => region === regionOf(options) || arn === given)
  const candidates = nearby.length > 0 || options.region !== undefined ? nearby : everywhere
  if (candidates.length <= 1) return candidates[0] as Resource<K> | undefined
  const lines = candidates.map((candidate) => `  ${fullNameOf(candidate)}  ${candidate.arn}`)
  throw new OperatorError(
    [
      `'${given}' could be more than one ${kinds.length > 1 ? 'resource' : kinds[0]}. Give one of these:`,
      ...lines,
    ].join('\n'),
  )
}

/** The kinds that a command accepts wherever it takes a subscriber. */
export const SENDERS = ['subscriber', 'rule', 'rule-target', 'pipe'] as const

/** Lists a rule's targets, without the removed ones that are finishing their deliveries. */
export const targetsOf = async (rule: Resource<'rule'>, options: ClientOptions): Promise<Resource<'rule-target'>[]> =>
  (await collect(inspectServer(options.endpoint).resources({})))
    .filter((each) => each.kind === 'rule-target')
    .filter(({ arn, state }) => arn === rule.arn && state !== 'REMOVED')

export const noSuch = (kind: ResourceKind, given: string, { region }: ClientOptions): OperatorError =>
  new OperatorError(
    `There is no ${kind} '${given}'${region ? ` in ${region}` : ''}. "ledgerbus list" shows what exists.`,
  )

export const find = async <K extends ResourceKind>(
  kind: K,
  given: string,
  options: ClientOptions,
): Promise<Resource<K>> => {
  const resource = await lookUp(kind, given, options)
  if (!resource) throw noSuch(kind, given, options)
  return resource
}

/**
 * Looks up the Custom Event Bus that a command would otherwise create. It refuses a classic bus's name, because a second
 * bus of that name would get none of the first one's events.
 */
export const lookUpCustomBus = async (given: string, options: ClientOptions): Promise<Resource<'bus'> | undefined> => {
  const bus = await lookUp('bus', given, options)
  if (bus) return bus
  if (await lookUp('classic-bus', given, options))
    throw new OperatorError(
      `${given} is a classic bus, which has rules and no subscribers or event sources. Give a Custom Event Bus, or a new name.`,
    )
  if (given.startsWith('arn:')) throw noSuch('bus', given, options)
  return undefined
}

/** Finds a Custom Event Bus or a classic one. A default bus exists before anything is recorded of it. */
export const findBus = async (given: string, options: ClientOptions) => {
  const listed = await lookUp(['bus', 'classic-bus'], given, options)
  if (listed) return { ...listed, isRecorded: true }
  if (!/^(arn:.*:event-bus\/)?default$/.test(given)) throw noSuch('bus', given, options)
  const region = parseArn(given).region || regionOf(options)
  const client = createClient(options.endpoint, region)
  const { Arn: arn } = await client<{ Arn: string }>('classic:DescribeEventBus', { Name: given })
  return { kind: 'classic-bus', name: 'default', arn, region, isRecorded: false }
}
