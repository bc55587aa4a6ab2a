// Works out which subscriber and destination a `subscribe` is about. It changes nothing.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { Name } from '../../../domain/aws/members.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Client } from '../client.js'
import { nameFor, pointedElsewhere, wasProvisioned } from '../provisioner.js'
import type { Address } from './address.js'
import { candidatesFor, unusedName, type Candidate } from './secret-destinations.js'

type Subscriber = Resource<'subscriber'>

export interface NameOptions {
  readonly name?: string
  readonly replaceSecrets?: boolean
  readonly sign?: boolean
}

export interface Plan {
  readonly name: string
  readonly existing?: Subscriber
  readonly destinationName: string
  /** The destination is the subscriber's own, and has its name. */
  readonly isOwn?: true
  /** For a URL with secrets, the destination to use. If its secrets differ, they are to be replaced. */
  readonly candidate?: Candidate
  /** The bus's subscribers that call the same endpoint with other secrets. */
  readonly siblings: readonly Subscriber[]
}

export const checkName = (name: string): void => {
  if (E.isLeft(Name.decode(name)))
    throw new OperatorError(`'${name}' cannot be a name. Start with a letter or digit, and use those and . _ - only.`)
}

export const subscribersIn = (resources: readonly Resource[]): Subscriber[] =>
  resources.filter((each) => each.kind === 'subscriber')

const sharedSecrets = (name: string | undefined, sharers: readonly Subscriber[]): OperatorError =>
  new OperatorError(
    `${name} shares its destination with ${sharers.map(fullNameOf).join(', ')}. Add --replace-secrets to change the secrets for them all, or choose another --name.`,
  )

/** A customer's signing secret must sign no other's requests, so it has a connection and a destination of its own. */
const ownPlanFor = async (
  call: Client,
  address: Address,
  named: Pick<Plan, 'name' | 'existing'>,
  { replaceSecrets }: NameOptions,
  resources: readonly Resource[],
): Promise<Plan> => {
  const { name, existing } = named
  const plan = { ...named, destinationName: name, isOwn: true, siblings: [] } as const
  const [candidate] = await candidatesFor(call, address, address.secrets, name)
  if (!candidate) return plan
  const { ApiDestinationArn: arn, InvocationEndpoint: url } = candidate
  if (url !== address.endpoint.href || !(await wasProvisioned(call, { kind: 'api-destination', name }, url)))
    throw new OperatorError(
      `The API destination ${name} calls another URL, or subscribe did not make it. Change or delete it, or choose another --name.`,
    )
  const sharers = subscribersIn(resources).filter((each) => each !== existing && each.targetArn === arn)
  if (!candidate.hasSameSecrets && sharers.length > 0 && !replaceSecrets) throw sharedSecrets(name, sharers)
  return { ...plan, candidate }
}

/**
 * Chooses the subscriber and the destination. A different query string may be a new token, or another customer.
 * Replacing the old one by mistake would send one customer's events to another, so it is replaced only for a subscriber
 * that was named, or with `--replace-secrets`.
 */
export const planFor = async (
  call: Client,
  address: Address,
  busArn: string | undefined,
  options: NameOptions,
  resources: readonly Resource[],
): Promise<Plan> => {
  const { name, replaceSecrets, sign } = options
  const { endpoint, secrets } = address
  const onBus = subscribersIn(resources).filter((each) => each.busArn === busArn)
  const named = (wanted: string) => ({ name: wanted, existing: onBus.find((each) => each.name === wanted) })
  if (!secrets && replaceSecrets)
    throw new OperatorError('The URL has no query or password for --replace-secrets to store.')
  if (name !== undefined) {
    const { existing } = named(name)
    // A name that was made from the URL is not a customer's.
    const hasOwn = existing && parseResourceArn(existing.targetArn).name === name && !/-[0-9a-f]{12}(-\d+)?$/.test(name)
    if (existing ? hasOwn : sign) return ownPlanFor(call, address, { name, existing }, options, resources)
  }
  if (!secrets) return { ...named(name ?? nameFor(endpoint)), destinationName: nameFor(endpoint), siblings: [] }

  const candidates = await candidatesFor(call, address, secrets)
  const candidateOf = (subscriber?: Subscriber) =>
    candidates.find(({ ApiDestinationArn }) => ApiDestinationArn === subscriber?.targetArn)
  const related = onBus.filter(candidateOf)
  if (replaceSecrets && name === undefined && related.length > 1)
    throw new OperatorError(
      `Several subscribers call this endpoint. Choose one with --name: ${related.map((each) => each.name).join(', ')}.`,
    )
  const meant = related.find((each) => (name === undefined ? replaceSecrets : each.name === name))
  const candidate =
    candidateOf(meant) ??
    related.map(candidateOf).find((each) => each?.hasSameSecrets) ??
    candidates.find((each) => each.hasSameSecrets)
  if (candidate && candidate.InvocationEndpoint.split('?')[0] !== endpoint.href) throw pointedElsewhere(candidate.Name)

  const sharers = subscribersIn(resources).filter((each) => each !== meant && each.targetArn === meant?.targetArn)
  if (!candidate?.hasSameSecrets && sharers.length > 0 && !replaceSecrets) throw sharedSecrets(name, sharers)
  const destinationName = candidate?.Name ?? unusedName(address, resources)
  return {
    ...named(meant?.name ?? name ?? destinationName),
    destinationName,
    candidate,
    siblings: related.filter((each) => candidateOf(each) !== candidate),
  }
}
