// Finds the resource that a name or an ARN means, and chooses the name by which an answer refers to a resource.
import { distance } from 'fastest-levenshtein'
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { KINDS, kindsWith, type ResourceKind } from '../../resources/kinds.js'
import { iso } from './time.js'

const SUGGESTIONS_MAX = 3
const CANDIDATES_MAX = 20

/** A subscriber's name is unique only on its bus, so in full it is `BUS/NAME`. */
export const fullNameOf = ({ name, busArn }: { readonly name: string; readonly busArn?: string }): string =>
  busArn === undefined ? name : `${parseResourceArn(busArn).name}/${name}`

export const busIdOf = (resource: ResourceEntry): string =>
  resource.busArn === undefined ? resource.id : parseResourceArn(resource.busArn).id

export const isDeletedBy = ({ deletedMs = Infinity }: ResourceEntry, atMs: number): boolean => deletedMs <= atMs

/** Whether it exists now, and runs here. */
export const isLive = ({ imported, deletedMs }: ResourceEntry): boolean => !imported && deletedMs === undefined

export const existsAt = (resource: ResourceEntry, timeMs: number): boolean =>
  resource.createdMs <= timeMs && !isDeletedBy(resource, timeMs)

export const resourceByArn = ({ directory }: Projections, arn: string): ResourceEntry | undefined => {
  const resource = directory.byId(parseResourceArn(arn).id)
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

const hasName = (resource: ResourceEntry, given: string): boolean =>
  [resource.arn, resource.name, fullNameOf(resource)].includes(given)

/** Resources that had one name in turn share this key. Those that can have a name at the same time do not. */
const uniquenessKeyOf = (resource: ResourceEntry): string => {
  const { account, region } = parseArn(resource.arn)
  const busOwner = parseArn(resource.busArn ?? '').account
  return `${resource.kind} ${account} ${region} ${busOwner} ${resource.imported && resource.id} ${fullNameOf(resource)}`
}

/** Lists every resource of the same kind as `one` that has had that name or ARN, oldest first. */
export const resourcesNamed = ({ directory }: Projections, given: string, one: ResourceEntry): ResourceEntry[] =>
  directory.named(one.name).filter((resource) => resource.kind === one.kind && hasName(resource, given))

/** Returns what to call a resource in another query: its name, or its ARN if the name could mean another. */
export const referenceTo = (projections: Projections, resource: ResourceEntry): string => {
  const namesakes = resourcesNamed(projections, fullNameOf(resource), resource)
  const isPlain =
    namesakes.at(-1)?.id === resource.id &&
    namesakes.every((other) => uniquenessKeyOf(other) === uniquenessKeyOf(resource))
  return isPlain ? fullNameOf(resource) : resource.arn
}

/** The last part of `BUS/NAME`, or the name in an ARN. */
export const nameIn = (given: string): string =>
  given.startsWith('arn:') ? parseResourceArn(given).name : given.slice(given.indexOf('/') + 1)

interface Wanted {
  /** The default is every kind. */
  readonly kinds?: readonly ResourceKind[]
  /** Prefers what had the name at that time to what has it now. */
  readonly atMs?: number
  /** Narrows the candidates further. */
  readonly where?: (resource: ResourceEntry) => boolean
}

/** Finds the resource that a name, `BUS/NAME` or an ARN means. A reused name means the last resource that had it. */
export const resolve = ({ directory }: Projections, given: string, wanted: Wanted = {}): Result<ResourceEntry> => {
  const { kinds = KINDS, atMs, where = () => true } = wanted
  const isWanted = (resource: ResourceEntry) => kinds.includes(resource.kind) && where(resource)
  const matching = directory.named(nameIn(given)).filter((resource) => isWanted(resource) && hasName(resource, given))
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
  const what = kinds === KINDS ? 'resource' : kinds.join(' or ')
  if (!only) {
    const names = directory.all().filter(isWanted).map(fullNameOf)
    return refuse('ResourceNotFound', `There has never been a ${what} '${given}'.${didYouMean(given, names)}`)
  }
  const lines = candidates
    .slice(0, CANDIDATES_MAX)
    .map(
      (resource) =>
        `  ${resource.kind} ${fullNameOf(resource)}  ${resource.arn}${resource.deletedMs ? `  (deleted ${iso(resource.deletedMs)})` : ''}`,
    )
  return refuse('InvalidInput', [`'${given}' could be more than one ${what}. Give one of these:`, ...lines].join('\n'))
}

/** Like `resolve`, for any kind of resource that has a subscription. With `busId`, it looks only on that bus. */
export const resolveSubscriber = (projections: Projections, given: string, busId?: string): Result<ResourceEntry> =>
  resolve(projections, given, {
    kinds: kindsWith('subscription'),
    where: (resource) => busId === undefined || busIdOf(resource) === busId,
  })

/** Like `resolve`, for any kind of resource that bus events are published to. */
export const resolveBus = (projections: Projections, given: string): Result<ResourceEntry> =>
  resolve(projections, given, { kinds: kindsWith('events') })
