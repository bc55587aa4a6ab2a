// Builds the API's responses about an event source. `baseUrl` is where providers reach the server.
import { parseArn } from '../../../domain/aws/arn.js'
import { typeOf } from '../../../domain/aggregates/event-source/configuration.js'
import type { EventSource } from '../../../domain/aggregates/event-source/state.js'
import { WEBHOOK_PATH } from '../../../domain/aggregates/event-source/webhook/request.js'

const identity = ({ arn, name, busArn }: EventSource) => ({
  EventSourceArn: arn,
  Name: name,
  EventBusArn: busArn,
  State: 'ACTIVE',
})

/** Builds an ARN in AWS's form, though no Secrets Manager holds the secret. */
export const secretArnOf = ({ arn, name, id }: EventSource): string => {
  const { partition, region, account } = parseArn(arn)
  return `arn:${partition}:secretsmanager:${region}:${account}:secret:events-webhook!${name}/${id}`
}

export const createdEventSource = (source: EventSource, baseUrl: string) => ({
  ...identity(source),
  EventSourceDetails: source.webhook && {
    WebhookDetails: { WebhookUrl: baseUrl + WEBHOOK_PATH + source.webhook.urlId, SecretArn: secretArnOf(source) },
  },
  CreationTime: new Date(source.createdMs),
})

export const updatedEventSource = (source: EventSource) => ({
  ...identity(source),
  LastModifiedTime: new Date(source.modifiedMs),
})

export const describeEventSource = (source: EventSource, baseUrl: string) => ({
  ...createdEventSource(source, baseUrl),
  ...updatedEventSource(source),
  Configuration: source.configuration,
  Description: source.description,
  Revoked: source.revoked || undefined,
})

/** A row of ListEventSources, which a bus's owner sees for every account. */
export const eventSourceSummary = (source: EventSource) => ({
  ...updatedEventSource(source),
  Type: typeOf(source.configuration),
  Revoked: source.revoked || undefined,
  CreationTime: new Date(source.createdMs),
  EventSourceAccountId: parseArn(source.arn).account,
})
