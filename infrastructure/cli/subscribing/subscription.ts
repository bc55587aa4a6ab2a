import { parseResourceArn } from '../../../domain/aws/arn.js'
import { present } from '../../../domain/aws/classic-api.js'
import type { ResourceKind } from '../../../projections/resources/kinds.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import { inspectServer } from '../../client/server-inspector.js'
import { collect } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { regionOf, type ClientOptions } from '../client.js'
import { find, lookUpCustomBus } from '../find-resource.js'
import { Provisioner } from '../provisioner.js'
import type { Address } from './address.js'
import { checkName, planFor, subscribersIn, type NameOptions, type Plan } from './plan.js'
import { replaceSecrets } from './secret-destinations.js'
import {
  applySettings,
  checkLoss,
  differences,
  retryPolicyOf,
  storageFor,
  storedSettings,
  type Arns,
  type SubscribeSettings,
} from './settings.js'

export interface SubscribeResult extends Arns {
  /** `BUS/NAME`. */
  readonly name: string
  readonly plan: Plan
  readonly settings: SubscribeSettings
  readonly created: readonly ResourceKind[]
  readonly changed: readonly (keyof SubscribeSettings | 'secrets')[]
  /** The other subscribers of its destination, which share its rate and its secrets. */
  readonly sharedWith: readonly string[]
  /** It is present only if this command started the signing. */
  readonly signingSecret?: string
}

/** A subscriber's target cannot be changed, so one that has another can only be refused. */
const checkUsable = ({ name, state, targetArn }: Resource<'subscriber'>, wantedArn: string): void => {
  if (state !== 'REVOKED' && targetArn === wantedArn) return
  const wasDeleted = parseResourceArn(targetArn).name === parseResourceArn(wantedArn).name
  const problem = state === 'REVOKED' ? 'is revoked' : wasDeleted ? 'has a deleted destination' : 'has another target'
  throw new OperatorError(`The subscriber ${name} ${problem}. Delete it, or choose another --name.`)
}

const destinationFor = async (provisioner: Provisioner, plan: Plan, { endpoint, secrets }: Address, rate?: number) => {
  if (!secrets && !plan.isOwn) return provisioner.destination(endpoint, rate)
  if (plan.candidate) return plan.candidate.ApiDestinationArn
  const connectionArn = await provisioner.createConnection(plan.destinationName, secrets)
  return provisioner.createDestination(plan.destinationName, connectionArn, endpoint, rate)
}

/** Creates what is missing, and applies the settings to what exists. After a failure it deletes what it created. */
export const ensureSubscription = async (
  givenBus: string,
  address: Address,
  chosen: Partial<SubscribeSettings>,
  options: ClientOptions & NameOptions & { readonly force?: boolean },
): Promise<SubscribeResult> => {
  const given = present(chosen)
  const bus = await lookUpCustomBus(givenBus, options)
  const busName = bus?.name ?? givenBus
  checkName(busName)
  if (options.name !== undefined) checkName(options.name)

  const provisioner = new Provisioner({ endpoint: options.endpoint, region: bus?.region ?? regionOf(options) })
  const { call } = provisioner
  const inspector = inspectServer(options.endpoint)
  const storage = bus && storageFor(bus, given)
  if (bus && storage) await checkLoss(inspector, bus, storage, options.force)
  const resources = await collect(inspector.resources({}))
  const plan = await planFor(call, address, bus?.arn, options, resources)
  const { existing, candidate } = plan
  try {
    const apiDestinationArn = await destinationFor(provisioner, plan, address, given.ratePerSecond)
    if (existing) checkUsable(existing, apiDestinationArn)
    const eventBusArn = bus?.arn ?? (await provisioner.createBus(busName, given.retentionDays, given.keepsUndelivered))
    await provisioner.untilCreated(eventBusArn)
    const sharedWith = subscribersIn(resources)
      .filter((each) => each.targetArn === apiDestinationArn && each !== existing)
      .map(fullNameOf)
    if (options.sign && !plan.isOwn && sharedWith.length > 0)
      throw new OperatorError(
        `Its destination is shared with ${sharedWith.join(', ')}, so the secret would be too. Subscribe under a new --name, which gets a destination of its own.`,
      )
    const sign = async () =>
      options.sign
        ? (await call<{ SigningSecret?: string }>('StartSigning', { Name: plan.destinationName })).SigningSecret
        : undefined
    // A new subscriber must send nothing unsigned. For an existing one signing comes last, so no failure loses the secret.
    const firstSecret = existing ? undefined : await sign()
    const subscriberArn =
      existing?.arn ??
      (await provisioner.createSubscriber(plan.name, eventBusArn, apiDestinationArn, {
        FilterConfiguration: given.filters && { Filters: given.filters },
        RetryPolicy: retryPolicyOf(given),
      }))
    const arns = { subscriberArn, eventBusArn, apiDestinationArn }

    const { retentionDays, keepsUndelivered } = bus ?? (await find('bus', eventBusArn, options))
    const stored = { ...(await storedSettings(call, arns)), retentionDays, keepsUndelivered }
    const settings = { ...stored, ...given, ...storage }
    const changed = differences(stored, { ...given, ...storage })
    await applySettings(call, arns, settings, changed)
    const hasNewSecrets = address.secrets && candidate && !candidate.hasSameSecrets
    if (hasNewSecrets) await replaceSecrets(provisioner, candidate, address, address.secrets, resources)

    return {
      ...arns,
      name: `${busName}/${plan.name}`,
      plan,
      settings,
      created: provisioner.made.map(({ kind }) => kind),
      changed: hasNewSecrets ? [...changed, 'secrets'] : changed,
      sharedWith,
      signingSecret: existing ? await sign() : firstSecret,
    }
  } catch (error) {
    await provisioner.undo()
    throw error
  }
}
