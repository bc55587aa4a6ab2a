import type { Waiting } from '../../../projections/investigations/forecast/forecast.js'
import { fullNameOf } from '../../../projections/investigations/naming.js'
import { inspectServer } from '../../client/server-inspector.js'
import { createClient, type ClientOptions } from '../client.js'
import { find } from '../naming.js'
import { counted, type OutputOptions } from '../terminal.js'
import { forecastOf, NO_WARNINGS, reportWithWarnings } from '../warnings.js'

export interface ResumeOptions extends ClientOptions, OutputOptions {
  readonly latest?: boolean
}

/** `waiting` is the size of the backlog before the call. */
const setState = async (given: string, State: 'RUNNING' | 'STOPPED', options: ResumeOptions) => {
  const subscriber = await find('subscriber', given, options)
  const changed = subscriber.state !== State
  const ResumePosition = options.latest && changed ? 'LATEST' : undefined
  const client = createClient(options.endpoint, subscriber.region)
  await client('UpdateSubscriber', { SubscriberArn: subscriber.arn, State, ResumePosition })
  const result = { subscriberArn: subscriber.arn, state: State, changed }
  const forecast = await forecastOf(inspectServer(options.endpoint), { subscriber: subscriber.arn })
  return { result, name: fullNameOf(subscriber), waiting: subscriber.waiting, forecast }
}

const waitingInWords = ({ count, retentionDays, firstExpiresAt, keptUndeliveredDays }: Waiting): string[] => [
  `An event waits for up to ${counted(retentionDays, 'day')} after it was published, and then expires.`,
  ...(firstExpiresAt ? [`The oldest of ${counted(count, 'waiting event')} expires at ${firstExpiresAt}.`] : []),
  keptUndeliveredDays > 0
    ? `Resuming does not send an expired event, but redrive can for ${counted(keptUndeliveredDays, 'day')} more.`
    : "An expired event is lost. For a longer pause, raise the bus's retention first.",
]

export const pause = async (given: string, options: ClientOptions & OutputOptions): Promise<void> => {
  const { result, name, forecast } = await setState(given, 'STOPPED', options)
  const { waiting } = forecast
  const words = result.changed ? `Paused ${name}. Its events wait until it is resumed.` : `${name} is already paused.`
  // What stands in the way of delivery does not matter to somebody who has just stopped it.
  const outlook = waiting ? NO_WARNINGS : forecast
  reportWithWarnings(options, { ...result, waiting }, outlook, words, ...(waiting ? waitingInWords(waiting) : []))
}

export const resume = async (given: string, options: ResumeOptions): Promise<void> => {
  const { result, name, waiting, forecast } = await setState(given, 'RUNNING', options)
  const backlog = `${options.latest ? 'skipping' : 'with'} ${counted(waiting, 'waiting event')}`
  const words = result.changed ? `Resumed ${name}, ${backlog}.` : `${name} is already running.`
  reportWithWarnings(options, result, forecast, forecast.blocked > 0 ? `${words} It cannot deliver now.` : words)
}
