import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../../domain/aws/arn.js'
import type { AccountRegion } from '../../../domain/event-sourcing/streams.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import type { ResourceKind } from '../../resources/kinds.js'
import { fullNameOf, resolve, resourcesNamed } from '../context/resolve-name.js'
import { iso } from '../context/time.js'

export interface Naming {
  readonly resource: string
  readonly kind?: ResourceKind
}

interface Named {
  /** The resource that the name most likely means. */
  readonly resource: ResourceEntry
  /** Every resource that has had the name in that account and region, oldest first. An id has only one. */
  readonly namesakes: readonly ResourceEntry[]
  /** The API destinations and connections that share a subscriber's name, if the name was given without a kind. */
  readonly companions?: readonly ResourceEntry[]
}

/** `subscribe` gives one name to a subscriber and to these, and the user then thinks of the three as one. */
const COMPANIONS: readonly ResourceKind[] = ['api-destination', 'connection']

const withCompanions = (projections: Projections, given: string, atMs?: number): Result<Named> =>
  E.map((named: Named) => ({
    ...named,
    companions: projections.directory
      .named(given)
      .filter((each) => COMPANIONS.includes(each.kind) && isInAccountRegion(each, parseArn(named.resource.arn))),
  }))(findNamed(projections, { resource: given, kind: 'subscriber' }, atMs))

export const titleOf = (resource: ResourceEntry): string => `${resource.kind} ${fullNameOf(resource)}`

export const isInAccountRegion = ({ arn }: ResourceEntry, { account, region }: AccountRegion): boolean =>
  parseArn(arn).account === account && parseArn(arn).region === region

export const findNamed = (
  projections: Projections,
  { resource: given, kind }: Naming,
  atMs?: number,
): Result<Named> => {
  const found = resolve(projections, given, { kinds: kind && [kind], atMs })
  if (E.isLeft(found)) {
    const kinds = new Set(projections.directory.named(given).map((each) => each.kind))
    if (kinds.size < 2 || (kind && kinds.has(kind))) return found
    if (!kind && kinds.size === 3 && kinds.has('subscriber') && COMPANIONS.every((each) => kinds.has(each)))
      return withCompanions(projections, given, atMs)
    const choices = [...kinds].map((each) => `--kind ${each}`).join(', ')
    return refuse(found.left.code, `${found.left.message}\nOr choose a kind: ${choices}.`)
  }
  const resource = found.right
  const isNamesake = (other: ResourceEntry) =>
    titleOf(other) === titleOf(resource) &&
    other.imported === resource.imported &&
    isInAccountRegion(other, parseArn(resource.arn)) &&
    parseArn(other.busArn ?? '').account === parseArn(resource.busArn ?? '').account
  const namesakes = resourcesNamed(projections, given, resource).filter(isNamesake)
  return E.right({ resource, namesakes })
}

/** Like `findNamed`, but refuses another account's bus, since only its owner may see how it is configured. */
export const findOwn = (projections: Projections, naming: Naming, atMs: number): Result<Named> =>
  E.flatMap(findNamed(projections, naming, atMs), (named) =>
    named.resource.foreign
      ? refuse(
          'AccessDenied',
          `The ${titleOf(named.resource)} belongs to account ${parseArn(named.resource.arn).account}.`,
        )
      : E.right(named),
  )

export const notInImport = (resource: ResourceEntry, atMs: number): Result<never> =>
  refuse('ResourceNotFound', `Nothing that was imported shows the ${titleOf(resource)} as it was at ${iso(atMs)}.`)
