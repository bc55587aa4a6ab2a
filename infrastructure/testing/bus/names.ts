// Lets a test give a name wherever an ARN is wanted: a resource's own, its logical id, or that of a target such as a queue.
import * as E from 'fp-ts/lib/Either.js'
import { DEFAULT_BUS, classicBusArn } from '../../../domain/aggregates/classic-bus/state.js'
import { parseArn } from '../../../domain/aws/arn.js'
import { isMap } from '../../../domain/aws/shape.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import type { AccountRegion } from '../../../domain/event-sourcing/streams.js'
import { globOf } from '../../../domain/support/glob.js'
import type { Projections } from '../../../projections/projections.js'
import { didYouMean, fullNameOf, resolve } from '../../../projections/queries/context/resolve-name.js'
import type { ResourceEntry } from '../../../projections/resources/directory.js'
import { KINDS, type ResourceKind } from '../../../projections/resources/kinds.js'
import { shown } from '../arguments.js'
import { arnsOf } from './logical-ids.js'
import { addressOfTarget, withoutQuery } from './scripts.js'

const SCRIPTED: readonly ResourceKind[] = ['subscriber', 'rule', 'rule-target', 'pipe']

/** The kinds that a request's member may name. Any other member that holds an ARN may name anything. */
const KINDS_IN: Readonly<Record<string, readonly ResourceKind[]>> = {
  SubscriberArn: ['subscriber'],
  EventBusArn: ['bus'],
  ConnectionArn: ['connection'],
  EventSourceArn: ['event-source', 'classic-bus', 'archive'],
  TargetArn: ['api-destination', 'bus', 'classic-bus'],
}
/** The members of a request that have ARNs inside them. */
const NESTING = ['InvokeConfiguration', 'Targets', 'Destination']

const calledBy = ({ targetArn, onFailureArn, pipe }: Subscription): string[] =>
  [targetArn, onFailureArn, pipe?.enrichment?.arn].filter((arn) => arn !== undefined)

/** A queue's or a topic's ARN ends with its name. Any other has a type first, as in `function:NAME`. */
const nameOfTarget = (arn: string): string => {
  const [first = '', name = first] = parseArn(arn).resource.split(/[:/]/)
  return name
}

export class Names {
  constructor(
    private readonly projections: () => Projections,
    /** The account and region of the test bus's clients. */
    readonly home: AccountRegion,
  ) {}

  /** Returns `undefined` if nothing has the name, and throws if several things have. */
  resource(name: string, kinds: readonly ResourceKind[] = KINDS): ResourceEntry | undefined {
    const found = resolve(this.projections(), name, { kinds })
    if (E.isLeft(found) && found.left.code !== 'ResourceNotFound') throw new TypeError(found.left.message)
    return E.isRight(found) ? found.right : undefined
  }

  /** A rule's target has no ARN of its own, so its name gives that of what it calls. */
  arn(name: string, kind?: ResourceKind): string {
    if (typeof name !== 'string' || (kind !== undefined && !KINDS.includes(kind)))
      throw new TypeError(`Give a name, and optionally one of ${KINDS.join(', ')}, and not ${shown([name, kind])}.`)
    return this.#arnIfAny(name, kind && [kind]) ?? this.#unknown(name)
  }

  /** Returns a request with each name that stands for an ARN replaced. Any other text is left for the API to refuse. */
  inRequest(request: unknown): unknown {
    if (Array.isArray(request)) return request.map((item) => this.inRequest(item))
    if (!isMap(request)) return request
    const replaced = ([member, value]: [string, unknown]) => {
      if (NESTING.includes(member)) return [member, this.inRequest(value)]
      const isName = typeof value === 'string' && /(Arn|ARN)$/.test(member)
      return [member, isName ? (this.#arnIfAny(value, KINDS_IN[member]) ?? value) : value]
    }
    return Object.fromEntries(Object.entries(request).map(replaced))
  }

  /** Returns the addresses under which a script is kept. A sender is preferred to a target that has its name. */
  addresses(given: string): string[] {
    if (typeof given !== 'string') throw new TypeError(`A script's address is text, which ${shown(given)} is not.`)
    if (given === '*' || given.startsWith('arn:')) return [given]
    if (/^https?:\/\//.test(given)) return [withoutQuery(given)]
    const sender = this.resource(given, SCRIPTED)
    if (sender) return [sender.targetId === undefined ? sender.arn : addressOfTarget(sender.arn, sender.targetId)]
    const destination = this.resource(given, ['api-destination'])
    const arns = destination ? [destination.arn] : this.#outsideArns(given)
    return arns.length > 0 ? arns : this.#unknown(given, 'that can be scripted ')
  }

  /** Whether anything that exists could send a request that a script with this address would answer. */
  isInUse(address: string): boolean {
    const { subscriptions, apiDestinations, connections, directory } = this.projections()
    if (address.startsWith('http')) {
      const tokenEndpoints = connections.all().map(({ credentials }) => credentials)
      return [...apiDestinations.all(), ...tokenEndpoints].some(
        (each) => each && 'endpoint' in each && globOf(withoutQuery(each.endpoint))(address),
      )
    }
    const [arn = ''] = address.split(' ')
    const kind = directory.byArn(arn)?.kind
    if (kind) return kind === 'api-destination' || SCRIPTED.includes(kind)
    return address === '*' || subscriptions.all().some((each) => calledBy(each).includes(address))
  }

  #arnIfAny(name: string, kinds: readonly ResourceKind[] = KINDS): string | undefined {
    if (name.startsWith('arn:')) return name
    const resource = this.resource(name, kinds)
    if (resource?.kind === 'rule-target') return this.projections().subscriptions.byId(resource.id)?.targetArn
    if (resource) return resource.arn
    if (name === DEFAULT_BUS && kinds.includes('classic-bus')) return classicBusArn(this.home, name)
    return kinds === KINDS || kinds === KINDS_IN.TargetArn ? this.#outsideArns(name)[0] : undefined
  }

  /** Finds a target that is no resource of the bus, such as a queue or a function. */
  #outsideArns(name: string): string[] {
    const declared = arnsOf(this.projections(), name)
    if (declared.length > 0) return declared
    const arns = this.#calledArns().filter((arn) => nameOfTarget(arn) === name && !this.resource(arn))
    if (arns.length > 1) throw new TypeError(`Several targets are named ${name}. Give one of ${arns.join(', ')}.`)
    return arns
  }

  #calledArns(): string[] {
    return [...new Set(this.projections().subscriptions.all().flatMap(calledBy))]
  }

  #unknown(name: string, which = ''): never {
    const { directory, declarations } = this.projections()
    const known = [
      ...directory.all().map(fullNameOf),
      ...this.#calledArns().map(nameOfTarget),
      ...declarations.stacks().flatMap(({ logicalIds }) => logicalIds.map(([id]) => id)),
    ].filter((each) => each !== name)
    throw new TypeError(`Nothing ${which}has the name or logical id ${name}.${didYouMean(name, known)}`)
  }
}
