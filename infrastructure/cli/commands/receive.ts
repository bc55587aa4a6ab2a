// `receive` makes a webhook event source for a known provider, or gives an existing one a new secret.
import type { Configuration } from '../../../domain/aggregates/event-source/requests.js'
import { PROVIDERS, type Provider } from '../../../domain/aggregates/event-source/webhook/providers.js'
import { parseArn } from '../../../domain/aws/arn.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import { valueOf } from '../../settings/configured-secret.js'
import { readText } from '../../support/input/text.js'
import { OperatorError } from '../../support/operator-error.js'
import { regionOf, type Client, type ClientOptions } from '../client.js'
import { lookUp, lookUpCustomBus } from '../find-resource.js'
import { Provisioner } from '../provisioner.js'
import { checkName } from '../subscribing/plan.js'
import { report, type OutputOptions } from '../terminal.js'

export interface ReceiveOptions extends ClientOptions, OutputOptions {
  readonly from: Provider
  readonly name?: string
  readonly secretFromEnv?: string
  readonly secretFile?: string
}

interface Source {
  readonly EventSourceArn: string
  readonly EventBusArn: string
  readonly EventSourceDetails: { readonly WebhookDetails: { readonly WebhookUrl: string } }
  readonly Configuration: Configuration
}

const secretIn = async ({ secretFromEnv, secretFile }: ReceiveOptions): Promise<string | undefined> => {
  if (secretFromEnv !== undefined) return valueOf({ fromEnv: secretFromEnv }, '--secret-from-env').trim()
  if (secretFile === undefined) return undefined
  // Somebody may give the secret itself by mistake, so the error does not quote the argument.
  const text = await readText(secretFile).catch(() =>
    Promise.reject(new OperatorError('Cannot read the file that --secret-file names. Give its path, not the secret.')),
  )
  if (text.trim() === '') throw new OperatorError('The file that --secret-file names is empty.')
  return text.trim()
}

const reveal = async (call: Client, EventSourceArn: string): Promise<string> =>
  (await call<{ Credential: { HmacSecretValue: string } }>('RevealWebhookCredential', { EventSourceArn })).Credential
    .HmacSecretValue

/** Gives a source the secret, and returns whether that was new to it. */
const giveSecret = async (call: Client, { EventSourceArn }: Source, secret: string): Promise<boolean> => {
  // After an import there is no secret to reveal.
  if (secret === (await reveal(call, EventSourceArn).catch(() => undefined))) return false
  await call('RotateWebhookCredentials', { EventSourceArn, Credential: { HmacSecretValue: secret } })
  return true
}

const isFor = ({ Configuration }: Source, provider: Provider): boolean => {
  const stored: Record<string, unknown> = {
    ...Configuration.WebhookEventsConfiguration?.AuthConfiguration.HmacAuthConfiguration,
  }
  return Object.entries(PROVIDERS[provider].signature).every(([member, value]) => sameJson(stored[member], value))
}

export const receive = async (givenBus: string, options: ReceiveOptions): Promise<void> => {
  const { from, name = from } = options
  const { label, signature, headers, issuesSecret } = PROVIDERS[from]
  const secret = await secretIn(options)
  const bus = await lookUpCustomBus(givenBus, options)
  for (const each of [bus?.name ?? givenBus, name]) checkName(each)
  const where = { endpoint: options.endpoint, region: bus?.region ?? regionOf(options) }
  const provisioner = new Provisioner(where)
  const { call } = provisioner

  const create = async (): Promise<Source> => {
    const EventBusArn = bus?.arn ?? (await provisioner.createBus(givenBus))
    await provisioner.untilCreated(EventBusArn)
    // The bus may be another account's, and the default classic bus is always the caller's own.
    const { partition, account } = parseArn((await call<{ Arn: string }>('classic:DescribeEventBus', {})).Arn)
    const WebhookEventsConfiguration = {
      RoleArn: `arn:${partition}:iam::${account}:role/ledgerbus`,
      MetadataHttpHeaders: headers.length > 0 ? headers : undefined,
      AuthConfiguration: { HmacAuthConfiguration: { ...signature, SecretValue: secret } },
      DeduplicationConfiguration: { DeduplicationType: 'CONTENT_BASED' },
    }
    return call('CreateEventSource', { Name: name, EventBusArn, Configuration: { WebhookEventsConfiguration } })
  }

  const existing = await lookUp('event-source', name, where)
  const source = existing
    ? await call<Source>('DescribeEventSource', { EventSourceArn: existing.arn })
    : await create().catch((error: Error) => provisioner.undo().then(() => Promise.reject(error)))
  if (existing && (source.EventBusArn !== bus?.arn || !isFor(source, from)))
    throw new OperatorError(`The event source ${name} is for another bus or provider. Choose another --name.`)
  const secretChanged = existing !== undefined && secret !== undefined && (await giveSecret(call, source, secret))
  const needsSecret = !existing && secret === undefined
  const generated = needsSecret && !issuesSecret ? await reveal(call, source.EventSourceArn) : undefined

  const { EventSourceArn: eventSourceArn, EventBusArn: eventBusArn } = source
  const url = source.EventSourceDetails.WebhookDetails.WebhookUrl
  const created = [...provisioner.made.map(({ kind }) => kind), ...(existing ? [] : ['event-source'])]
  const awaitsSecret = needsSecret && issuesSecret
  report(
    options,
    { eventSourceArn, eventBusArn, url, created, secretChanged, awaitsSecret, secret: generated },
    `${name} puts webhooks from ${label} on ${bus?.name ?? givenBus}. Give ${label} this URL: ${url}`,
    ...[
      generated && `Give it this secret too: ${generated}`,
      awaitsSecret &&
        `Every request is refused until it has the secret that ${label} shows you. Run this again with --secret-from-env or --secret-file.`,
      secretChanged && 'It has the new secret. The one before works for 15 more minutes.',
      /^http:\/\/(127\.|localhost|\[::1\])/.test(url) &&
        'That URL works only on this machine. Set publicUrl to where providers reach the server.',
      created.length > 0 && `Created: ${created.join(', ')}.`,
    ].filter((line) => typeof line === 'string'),
  )
}
