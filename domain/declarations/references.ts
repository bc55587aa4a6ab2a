// A declaration refers to another resource by its name, or by a pending ARN. This puts real ARNs in their place.
import { classicBusArn } from '../aggregates/classic-bus/state.js'
import { isMap } from '../aws/shape.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { pendingArn, type Members } from '../templates/set-up.js'
import type { Referent } from './kinds/definition.js'
import { definitionOf, type Kind } from './kinds/kinds.js'

const ARN_KINDS = { buses: 'event-busv2', connections: 'connection', apiDestinations: 'api-destination' } as const

/** Returns the ARN that a resource has until it is created. */
export const arnBeforeCreation = (home: AccountRegion, kind: Referent, name: string): string =>
  kind === 'classicBuses' ? classicBusArn(home, name) : pendingArn(home, ARN_KINDS[kind], name)

/** The prefixes with which a target names a bus. Any other name is an API destination's. */
const TARGET_PREFIXES = { 'bus/': 'buses', 'classic-bus/': 'classicBuses' } as const

export interface Reference {
  /** The path of the member that holds it. */
  readonly member: string
  readonly kind: Referent
  readonly nameOrArn: string
}

const referenceIn = (member: string, given: string, to: Referent | 'target'): Reference | undefined => {
  if (to !== 'target') return { member, kind: to, nameOrArn: given }
  if (given.startsWith('arn:') || given === '') return undefined
  const [prefix = '', kind = 'apiDestinations'] =
    Object.entries(TARGET_PREFIXES).find(([each]) => given.startsWith(each)) ?? []
  return { member, kind, nameOrArn: given.slice(prefix.length) }
}

type Replace = (text: string, member: string) => string

const replacedAt = (value: unknown, [step, ...rest]: string[], member: string, replace: Replace): unknown => {
  if (step === undefined) return typeof value === 'string' ? replace(value, member) : value
  if (step === '*' && Array.isArray(value))
    return value.map((item, index) => replacedAt(item, rest, `${member}[${index}]`, replace))
  if (!isMap(value) || value[step] === undefined) return value
  return { ...value, [step]: replacedAt(value[step], rest, member ? `${member}.${step}` : step, replace) }
}

/** Returns the request with each reference replaced by the ARN that `resolve` gives. It may have any shape. */
export const withArns = (kind: Kind, members: Members, resolve: (reference: Reference) => string): Members =>
  Object.entries(definitionOf(kind).references ?? {}).reduce(
    (request, [path, to]) =>
      replacedAt(request, path.split('.'), '', (given, member) => {
        const reference = referenceIn(member, given, to)
        return reference ? resolve(reference) : given
      }) as Members,
    members,
  )
