// Finds the resource that a name or an ARN means, and chooses the name by which an answer refers to a resource.
import { distance } from 'fastest-levenshtein'
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, parseResourceArn, stableArn } from '../../../domain/aws/arn.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { KINDS, kindsWith, type ResourceKind, hasCapability } from '../../resources/kinds.js'
import { iso } from './time.js'
import { DEFAULT_BUS } from '../../../domain/aggregates/classic-bus/state.js'

const SUGGESTIONS_MAX = 3
const CANDIDATES_MAX = 20

/** The kinds in one of these lists are named in the same places, so they compete for a name. */
export const BUSES: readonly ResourceKind[] = kindsWith('events').filter((kind) => kind !== 'archive')
const SUBSCRIBERS = kindsWith('subscription', 'targets')

/** A pipe subscribes to a log of its own, and so is on no bus. */
const ON_BUS = SUBSCRIBERS.filter((kind) => !BUSES.includes(kind))

/** A subscriber's or a rule's name is unique only on its bus, so in full it is `BUS/NAME`. */
export const fullNameOf = ({ kind, name, busArn }: Partial<ResourceEntry> & { readonly name: string }): string =>
  busArn === undefined || (kind && !ON_BUS.includes(kind)) ? name : `${parseResourceArn(busArn).name}/${name}`

export const busIdOf = ({ id, busId = id }: ResourceEntry): string => busId

/** Returns the resource whose stream records this one: a target's rule, or else the resource itself. */
export const ownerOf = ({ directory }: Projections, resource: ResourceEntry): ResourceEntry =>
  resource.ownerId === undefined ? resource : directory.byId(resource.ownerId)!

export const isDeletedBy = ({ deletedMs = Infinity }: ResourceEntry, atMs: number): boolean => deletedMs <= atMs

/** Whether it exists now, and runs here. */
export const isLive = ({ imported, deletedMs }: ResourceEntry): boolean => !imported && deletedMs === undefined

export const existsAt = (resource: ResourceEntry, timeMs: number): boolean =>
  resource.createdMs <= timeMs && !isDeletedBy(resource, timeMs)

/** A classic ARN means the last resource that had it. Any other holds an id. */
export const resourceByArn = ({ directory }: Projections, arn: string): ResourceEntry | undefined => {
  const { id } = parseResourceArn(arn)
  const resource = id ? directory.byId(id) : directory.byArn(arn)
  return resource?.arn === arn ? resource : undefined
}

/** Returns the names that a typo, or part of a name, might have meant. */
const nearNames = (given: string, names: readonly string[]): string[] => {
  const typed = given.toLowerCase()
  const editsFrom = (name: string): number => {
    const other = name.toLowerCase()
    const edits = Math.min(distance(typed, other), distance(typed, other.slice(other.indexOf('/') + 1)))
    return typed.length > 2 && other.includes(typed) ? Math.min(edits, 2) : edits
  }
  return [...new Set(names)]
    .map((name) => ({ name, edits: editsFrom(name) }))
    .filter(({ edits }) => edits <= Math.max(2, typed.length / 4))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, SUGGESTIONS_MAX)
    .map(({ name }) => name)
}

export const didYouMean = (given: string, names: readonly string[]): string => {
  const near = nearNames(given, names)
  return near.length > 0 ? ` Did you mean ${near.join(', or ')}?` : ''
}

/** A rule's target has no ARN of its own, and its rule's means the rule. */
export const hasName = (resource: ResourceEntry, given: string): boolean =>
  [resource.id, resource.name, fullNameOf(resource)].includes(given) || (given === resource.arn && !resource.ownerId)

/** Resources that had one name in turn share this key. Those that can have a name at the same time do not. */
const uniquenessKeyOf = (resource: ResourceEntry): string => {
  const { account, region } = parseArn(resource.arn)
  const busOwner = parseArn(resource.busArn ?? '').account
  return `${resource.kind} ${account} ${region} ${busOwner} ${resource.imported && resource.id} ${fullNameOf(resource)}`
}

/** Lists every resource of the same kind as `one` that has had that name or ARN, oldest first. */
export const resourcesNamed = (projections: Projections, given: string, one: ResourceEntry): ResourceEntry[] => {
  const named = hasName(one, given)
    ? projections.directory.named(one.name).filter((resource) => hasName(resource, given))
    : withLogicalId(projections, given)
  return named.filter(({ kind }) => kind === one.kind)
}

/** Lists the resources that a template's logical id has named, oldest first. `RULE/TARGET-ID` names a rule's target. */
export const withLogicalId = ({ declarations, directory }: Projections, given: string): ResourceEntry[] => {
  const [logicalId = '', ...targetId] = given.split('/')
  return declarations
    .arnsOf(logicalId)
    .flatMap((arn) =>
      directory
        .named([parseResourceArn(arn).name, ...targetId].join('/'))
        .filter((resource) => stableArn(resource.arn) === arn),
    )
}

/** Returns a name that will never mean another resource: the ARN if that holds the id, and otherwise the id. */
export const permanentNameOf = ({ arn, id }: ResourceEntry): string => (arn.endsWith(`/${id}`) ? arn : id)

/** Returns what to call a resource in another query: its name, or if that could mean another, its ARN or its id. */
export const referenceTo = (projections: Projections, resource: ResourceEntry): string => {
  const name = fullNameOf(resource)
  const kinds = [BUSES, SUBSCRIBERS, kindsWith('events')].find((each) => each.includes(resource.kind)) ?? [
    resource.kind,
  ]
  const rivals = mostExact(withName(projections, name), name).filter(({ kind }) => kinds.includes(kind))
  if (
    rivals.at(-1)?.id === resource.id &&
    rivals.every((other) => uniquenessKeyOf(other) === uniquenessKeyOf(resource))
  )
    return name
  return resourceByArn(projections, resource.arn)?.id === resource.id ? resource.arn : permanentNameOf(resource)
}

/** What follows the bus in `BUS/NAME`, or the name in an ARN. */
export const nameIn = (given: string): string =>
  given.startsWith('arn:') ? parseResourceArn(given).name : given.slice(given.indexOf('/') + 1)

const withName = ({ directory }: Projections, given: string): ResourceEntry[] =>
  [...[...new Set([nameIn(given), given])].flatMap(directory.named), directory.byId(given) ?? []]
    .flat()
    .filter((resource) => hasName(resource, given))

/** `A/B` may be the rule B on the bus A, or the target B of a rule A. The first is its full name, and so it wins. */
const mostExact = (named: readonly ResourceEntry[], given: string): readonly ResourceEntry[] =>
  given.includes('/') && named.some((resource) => fullNameOf(resource) === given)
    ? named.filter((resource) => fullNameOf(resource) === given)
    : named

const whatIs = (kinds: readonly ResourceKind[]): string => {
  if (kinds === KINDS) return 'resource'
  if (kinds === BUSES) return 'bus'
  return kinds === SUBSCRIBERS ? 'subscriber, rule or pipe' : kinds.join(' or ')
}

const NO_DEFAULT_BUS = 'The default bus has had no rule, event or change yet, so nothing is recorded of it.'

interface Wanted {
  /** The default is every kind. */
  readonly kinds?: readonly ResourceKind[]
  /** Prefers what had the name at that time to what has it now. */
  readonly atMs?: number
  /** Narrows the candidates further. */
  readonly where?: (resource: ResourceEntry) => boolean
}

/** Finds the resource that a name, `BUS/NAME` or an ARN means. A reused name means the last resource that had it. */
export const resolve = (projections: Projections, given: string, wanted: Wanted = {}): Result<ResourceEntry> => {
  const { kinds = KINDS, atMs, where = () => true } = wanted
  const isWanted = (resource: ResourceEntry) => kinds.includes(resource.kind) && where(resource)
  const byName = mostExact(withName(projections, given).filter(isWanted), given)
  const matching = byName.length > 0 ? byName : withLogicalId(projections, given).filter(isWanted)
  // By sharing a bus, another account must not make one's own names ambiguous.
  const isOwnName = matching.some(({ foreign, deletedMs }) => !foreign && deletedMs === undefined)
  const named = matching.filter(({ foreign }) => !(foreign && isOwnName))
  const preferred = [
    named.filter((resource) => atMs !== undefined && existsAt(resource, atMs)),
    named.filter(({ deletedMs }) => deletedMs === undefined),
    named,
  ].find(({ length }) => length > 0)
  const candidates = [...new Map(preferred?.map((resource) => [uniquenessKeyOf(resource), resource])).values()]

  const [only] = candidates
  if (only && candidates.length === 1) return E.right(only)
  const what = whatIs(kinds)
  if (!only) {
    if (given === DEFAULT_BUS && kinds.includes('classic-bus')) return refuse('ResourceNotFound', NO_DEFAULT_BUS)
    const names = projections.directory.all().filter(isWanted).map(fullNameOf)
    return refuse('ResourceNotFound', `There has never been a ${what} '${given}'.${didYouMean(given, names)}`)
  }
  const lines = candidates
    .slice(0, CANDIDATES_MAX)
    .map(
      (resource) =>
        `  ${resource.kind} ${fullNameOf(resource)}  ${resource.ownerId ? `${resource.id}  of ` : ''}${resource.arn}${resource.deletedMs ? `  (deleted ${iso(resource.deletedMs)})` : ''}`,
    )
  return refuse('InvalidInput', [`'${given}' could be more than one ${what}. Give one of these:`, ...lines].join('\n'))
}

/** Like `resolve`, for any kind of bus. */
export const resolveBus = (projections: Projections, given: string): Result<ResourceEntry> =>
  resolve(projections, given, { kinds: BUSES })

/** Like `resolveBus`, but finds an archive if no bus has the name. An archive is often named after its bus. */
export const resolveBusOrArchive = (projections: Projections, given: string): Result<ResourceEntry> => {
  const kinds = [...withName(projections, given), ...withLogicalId(projections, given)].map(({ kind }) => kind)
  const isArchive = kinds.includes('archive') && !kinds.some((kind) => BUSES.includes(kind))
  return resolve(projections, given, { kinds: isArchive ? ['archive'] : BUSES })
}

/** Like `resolve`, for a subscriber, a rule or a rule's target. With `busId`, it looks only on that bus. */
export const resolveSubscriber = (projections: Projections, given: string, busId?: string): Result<ResourceEntry> =>
  resolve(projections, given, {
    kinds: SUBSCRIBERS,
    where: (resource) => busId === undefined || busIdOf(resource) === busId,
  })

/** Lists the subscriptions that a resource stands for: itself, or every target that it has had, oldest first. */
export const subscriptionsOf = ({ directory }: Projections, resource: ResourceEntry): ResourceEntry[] =>
  hasCapability(resource, 'targets') ? directory.targetsOf(resource.id) : [resource]

/** Like `resolveSubscriber`, where only one subscription will do. A rule stands for its target if it has just one. */
export const resolveSubscription = (projections: Projections, given: string): Result<ResourceEntry> =>
  E.flatMap(resolveSubscriber(projections, given), (resource) => {
    const all = subscriptionsOf(projections, resource)
    const byName = new Map((all.some(isLive) ? all.filter(isLive) : all).map((each) => [each.name, each]))
    const [only, ...others] = byName.values()
    if (only && others.length === 0) return E.right(only)
    const choices = [...byName.values()].map((each) => referenceTo(projections, each)).join(', ')
    const problem = only ? `has several targets. Give one of these: ${choices}` : 'has never had a target'
    return refuse('InvalidInput', `The rule ${fullNameOf(resource)} ${problem}.`)
  })
