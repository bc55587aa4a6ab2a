import type { Filters } from '../../../domain/aggregates/subscriber/events.js'
import { filtersProblem } from '../../../domain/aggregates/subscriber/filters.js'
import { durationInWords } from '../../../projections/queries/context/duration.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { inspectServer } from '../../client/server-inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import type { ClientOptions } from '../client.js'
import { hasTokenInPath, maskedUrl } from '../secret-arguments.js'
import { parseAddress, type Address } from '../subscribing/address.js'
import type { NameOptions } from '../subscribing/plan.js'
import { ensureSubscription, type SubscribeResult } from '../subscribing/subscription.js'
import { suggestion } from '../suggestion.js'
import { type OutputOptions } from '../terminal.js'
import { forecastOf, reportWithWarnings, type Warning } from '../warnings.js'
import { secretInWords } from './rotate.js'

export interface SubscribeOptions extends ClientOptions, OutputOptions, NameOptions {
  readonly filter?: string
  readonly retries?: number
  /** In seconds. */
  readonly maxAge?: number
  readonly retryEveryStatus?: boolean
  /** In days. */
  readonly retention?: number
  readonly keepUndelivered?: boolean
  readonly force?: boolean
  readonly rate?: number
}

const SETTINGS_IN_WORDS: Record<SubscribeResult['changed'][number], string> = {
  filters: 'filter',
  retries: 'retries',
  maxAgeSeconds: 'age limit',
  retriesEveryStatus: 'which statuses are retried',
  ratePerSecond: 'rate',
  keepsUndelivered: 'the keeping of undelivered events',
  retentionDays: "the bus's retention",
  secrets: "the URL's secrets",
}

const parseFilter = (Pattern: string): Filters => {
  const Filters: Filters = [{ Scope: 'DATA', Pattern }]
  const problem = filtersProblem({ Filters })
  if (problem) throw new OperatorError(problem)
  return Filters
}

/** Returns the warnings that only this command can know of. The server supplies the others. */
const warningsAbout = (subscription: SubscribeResult, { endpoint }: Address, options: SubscribeOptions): Warning[] => {
  const { name: subscriber, plan, settings, changed } = subscription
  const hasAwsPolicy = settings.retries === 5 && settings.maxAgeSeconds === 300
  const messages = {
    'few-retries':
      hasAwsPolicy &&
      options.retries === undefined &&
      'It has only 5 retries, so an outage of half a minute drops events. Add --retries 185 --max-age 24h --retry-every-status.',
    'same-endpoint':
      !plan.existing &&
      options.name === undefined &&
      plan.siblings.length > 0 &&
      `The same endpoint is still called with other secrets by ${plan.siblings.map(({ name }) => name).join(', ')}. ` +
        'If you meant to replace a token, delete this new subscriber and add --replace-secrets.',
    'query-in-ledger':
      plan.candidate?.InvocationEndpoint.includes('?') &&
      !changed.includes('secrets') &&
      "Its destination's query is in the ledger. If that holds a token, get a new one and add --replace-secrets.",
    'path-in-ledger':
      hasTokenInPath(endpoint) &&
      "The URL's path seems to hold a token. The ledger and its exports record the path, so keep them private.",
  }
  return Object.entries(messages).flatMap(([code, message]) => (message ? { subscriber, code, message } : []))
}

const inWords = ({ name, settings, created, changed, sharedWith }: SubscribeResult, url: URL, isBlocked: boolean) => {
  const patterns = settings.filters.map(({ Pattern }) => Pattern)
  const events = patterns.length === 0 ? 'every event' : `events that match ${patterns.join(' and ')}`
  const changes = [
    created.length > 0 && `Created: ${created.join(', ')}.`,
    changed.length > 0 && `Changed: ${changed.map((setting) => SETTINGS_IN_WORDS[setting]).join(', ')}.`,
  ]
  return [
    `${name} ${isBlocked ? 'cannot deliver now. It is set to deliver' : 'delivers'} ${events} to ${maskedUrl(url.href)}`,
    `It retries up to ${plural(settings.retries, 'time')} within ${durationInWords(settings.maxAgeSeconds * 1000)}, ` +
      `and sends up to ${plural(settings.ratePerSecond, 'request')} a second. ` +
      `The bus keeps events for ${plural(settings.retentionDays, 'day')}${settings.keepsUndelivered ? '' : ', even if they were not delivered'}.`,
    ...(settings.retriesEveryStatus
      ? []
      : ['It does not retry a 3xx or most 4xx, unless the server retries every status.']),
    ...(sharedWith.length > 0 ? [`It shares its destination, and so that rate, with ${sharedWith.join(', ')}.`] : []),
    changes.filter(Boolean).join(' ') || 'Nothing was missing.',
  ]
}

export const subscribe = async (bus: string, url: string, options: SubscribeOptions): Promise<void> => {
  const address = parseAddress(url)
  const chosen = {
    filters: options.filter === undefined ? undefined : parseFilter(options.filter),
    retries: options.retries,
    maxAgeSeconds: options.maxAge,
    ratePerSecond: options.rate,
    retentionDays: options.retention,
    keepsUndelivered: options.keepUndelivered,
    retriesEveryStatus: options.retryEveryStatus,
  }
  const subscription = await ensureSubscription(bus, address, chosen, options)
  const { name, plan, settings, ...result } = subscription
  const { filters, ...limits } = settings
  const forecast = await forecastOf(inspectServer(options.endpoint), { subscriber: result.subscriberArn })
  const alreadySigned = `It was signed already, and its secret is not shown again. For a new one: ${suggestion(options, 'rotate', name)}`
  reportWithWarnings(
    options,
    { ...result, ...limits, filterChanged: result.changed.includes('filters') },
    { ...forecast, warnings: [...forecast.warnings, ...warningsAbout(subscription, address, options)] },
    ...inWords(subscription, address.whole, forecast.blocked > 0),
    ...(options.sign ? [result.signingSecret ? secretInWords(result.signingSecret) : alreadySigned] : []),
  )
}
