// Reads and validates an event source's configuration. A `...Problem` is the message of an InvalidInput refusal.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, partitionOf } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { ObjectSyntax, readSyntax } from '../../pattern/grammar/syntax.js'
import { compilePattern } from '../../pattern/pattern.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import type { Configuration } from './requests.js'
import { webhookProblem } from './webhook/configuration.js'

export const ARN_TYPES = { AWS_SERVICE_EVENTS: 'aws.service', PARTNER_EVENTS: 'aws.partner', WEBHOOK_EVENTS: 'webhook' }
export type SourceType = keyof typeof ARN_TYPES

export const typeOf = (configuration: Configuration): SourceType => {
  if (configuration.WebhookEventsConfiguration) return 'WEBHOOK_EVENTS'
  return configuration.PartnerEventsConfiguration ? 'PARTNER_EVENTS' : 'AWS_SERVICE_EVENTS'
}

export const isWebhookArn = (arn: string): boolean => parseArn(arn).resource.split('/')[1] === ARN_TYPES.WEBHOOK_EVENTS

export const forwardingOf = (configuration: Configuration) =>
  configuration.AwsServiceEventsConfiguration ?? configuration.PartnerEventsConfiguration

const PARTNER_KIND = 'event-source/'

export const partnerSourceArn = (region: string, name: string): string =>
  `arn:${partitionOf(region)}:events:${region}::${PARTNER_KIND}${name}`

/** The `source` of the events that it forwards: a service, or the name of a partner source. A webhook has none. */
export const originOf = (configuration: Configuration): string | undefined => {
  const { AwsServiceEventsConfiguration: service, PartnerEventsConfiguration: partner } = configuration
  return partner ? parseArn(partner.PartnerEventSourceArn).resource.slice(PARTNER_KIND.length) : service?.AwsService
}

/** A pattern may not name these fields, because the event source itself decides them. */
const FIXED_FIELDS = ['source', 'account', 'region']

const patternProblem = (pattern: string): string | undefined => {
  const compiled = compilePattern(pattern)
  if (E.isLeft(compiled)) return `Pattern is not valid: ${compiled.left}`
  const syntax = E.toUnion(readSyntax(pattern))
  const fixed = syntax instanceof ObjectSyntax && syntax.members.find(([key]) => FIXED_FIELDS.includes(key))
  return fixed ? `Pattern must not have the top-level field ${fixed[0]}` : undefined
}

const queueProblem = (arn: string, home: AccountRegion): string | undefined => {
  const { account, region } = parseArn(arn)
  if (arn.endsWith('.fifo')) return 'OnFailureConfiguration.Arn must be a standard queue, not a FIFO queue'
  return account === home.account && region === home.region
    ? undefined
    : "OnFailureConfiguration.Arn must be a queue in the EventSource's account and region"
}

export const checkConfiguration = (configuration: Configuration, home: AccountRegion): Result<Configuration> => {
  const { WebhookEventsConfiguration: webhook, PartnerEventsConfiguration: partner } = configuration
  if (webhook && parseArn(webhook.RoleArn).account !== home.account)
    return refuse('AccessDenied', 'RoleArn must belong to the calling account')
  if (partner && parseArn(partner.PartnerEventSourceArn).region !== home.region)
    return refuse('InvalidInput', "PartnerEventSourceArn must be in the EventSource's region")
  const { Pattern, OnFailureConfiguration: { Arn } = {} } = forwardingOf(configuration) ?? {}
  const problem =
    (webhook && webhookProblem(webhook)) ??
    (Pattern === undefined ? undefined : patternProblem(Pattern)) ??
    (Arn && queueProblem(Arn, home))
  return problem ? refuse('InvalidInput', problem) : E.right(configuration)
}
