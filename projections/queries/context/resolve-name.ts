// From what people call a resource to the resource, and back.
import { distance } from 'fastest-levenshtein'
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { KINDS, type Kind } from '../../resources/kinds.js'
import { iso } from './time.js'

const SUGGESTIONS_MAX = 3
const CANDIDATES_MAX = 20

/** A subscriber's name is unique only on its bus, so in full it is `BUS/NAME`. */
export const fullNameOf = ({ name, busArn }: { readonly name: string; readonly busArn?: string }): string =>
  busArn === undefined ? name : `${parseResourceArn(busArn).name}/${name}`

export const busIdOf = (known: ResourceEntry): string =>
  known.busArn === undefined ? known.id : parseResourceArn(known.busArn).id

export const isDeletedBy = ({ deletedMs = Infinity }: ResourceEntry, atMs: number): boolean => deletedMs <= atMs

export const existsAt = (known: ResourceEntry, timeMs: number): boolean =>
  known.createdMs <= timeMs && !isDeletedBy(known, timeMs)

export const knownByArn = ({ directory }: Projections, arn: string): ResourceEntry | undefined => {
  const known = directory.byId(parseResourceArn(arn).id)
  return known?.arn === arn ? known : undefined
}

/** The candidates that a slip of the keyboard, or half a name, might have meant. */
const nearNames = (given: string, names: readonly string[]): string[] => {
  const typed = given.toLowerCase()
  const slipsFrom = (name: string): number => {
    const known = name.toLowerCase()
    const slips = Math.min(distance(typed, known), distance(typed, known.slice(known.indexOf('/') + 1)))
    return typed.length > 2 && known.includes(typed) ? Math.min(slips, 2) : slips
  }
  return [...new Set(names)]
    .map((name) => ({ name, slips: slipsFrom(name) }))
    .filter(({ slips }) => slips <= Math.max(2, typed.length / 4))
    .sort((a, b) => a.slips - b.slips)
    .slice(0, SUGGESTIONS_MAX)
    .map(({ name }) => name)
}

export const didYouMean = (given: string, names: readonly string[]): string => {
  const near = nearNames(given, names)
  return near.length > 0 ? ` Did you mean ${near.join(', or ')}?` : ''
}

const answersTo = (known: ResourceEntry, given: string): boolean =>
  [known.arn, known.name, fullNameOf(known)].includes(given)

/** The same for those that have had a name in turn, and different for those that can have it at once. */
const placeOf = (known: ResourceEntry): string => {
  const { account, region } = parseArn(known.arn)
  const busOwner = parseArn(known.busArn ?? '').account
  return `${known.kind} ${account} ${region} ${busOwner} ${known.imported && known.id} ${fullNameOf(known)}`
}

/** Oldest first: everything of the same kind as `one` that has had that name, or that has that ARN. */
export const answeringTo = ({ directory }: Projections, given: string, one: ResourceEntry): ResourceEntry[] =>
  directory.named(one.name).filter((known) => known.kind === one.kind && answersTo(known, given))

/** What to call it in the next question: its name, or its ARN if the name could mean another of its kind. */
export const referenceTo = (projections: Projections, known: ResourceEntry): string => {
  const namesakes = answeringTo(projections, fullNameOf(known), known)
  const isPlain = namesakes.at(-1)?.id === known.id && namesakes.every((other) => placeOf(other) === placeOf(known))
  return isPlain ? fullNameOf(known) : known.arn
}

/** The last part of `BUS/NAME`, or the name in an ARN. */
export const nameIn = (given: string): string =>
  given.startsWith('arn:') ? parseResourceArn(given).name : given.slice(given.indexOf('/') + 1)

interface Wanted {
  /** Every kind, if absent. */
  readonly kinds?: readonly Kind[]
  /** Prefers what had the name at that time to what has it now. */
  readonly atMs?: number
  /** Narrows the candidates further. */
  readonly where?: (known: ResourceEntry) => boolean
}

/** The resource that a name, `BUS/NAME` or an ARN stands for. A name that was reused means its last holder. */
export const resolve = ({ directory }: Projections, given: string, wanted: Wanted = {}): Result<ResourceEntry> => {
  const { kinds = KINDS, atMs, where = () => true } = wanted
  const isWanted = (known: ResourceEntry) => kinds.includes(known.kind) && where(known)
  const answering = directory.named(nameIn(given)).filter((known) => isWanted(known) && answersTo(known, given))
  // By sharing a bus, another account must not make one's own names ambiguous.
  const isOwnName = answering.some(({ foreign, deletedMs }) => !foreign && deletedMs === undefined)
  const named = answering.filter(({ foreign }) => !(foreign && isOwnName))
  const preferred = [
    named.filter((known) => atMs !== undefined && existsAt(known, atMs)),
    named.filter(({ deletedMs }) => deletedMs === undefined),
    named,
  ].find(({ length }) => length > 0)
  const candidates = [...new Map(preferred?.map((known) => [placeOf(known), known])).values()]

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
      (known) =>
        `  ${known.kind} ${fullNameOf(known)}  ${known.arn}${known.deletedMs ? `  (deleted ${iso(known.deletedMs)})` : ''}`,
    )
  return refuse('InvalidInput', [`'${given}' could be more than one ${what}. Give one of these:`, ...lines].join('\n'))
}
