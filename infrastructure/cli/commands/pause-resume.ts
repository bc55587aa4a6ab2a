import { fullNameOf } from '../../../projections/investigations/naming.js'
import { createClient, type ClientOptions } from '../client.js'
import { find } from '../naming.js'
import { counted, report, type OutputOptions } from '../terminal.js'

export interface ResumeOptions extends ClientOptions, OutputOptions {
  readonly latest?: boolean
}

/** Resolves with the subscriber as it was before. */
const setState = async (given: string, State: 'RUNNING' | 'STOPPED', options: ResumeOptions) => {
  const subscriber = await find('subscriber', given, options)
  const changed = subscriber.state !== State
  const ResumePosition = options.latest && changed ? 'LATEST' : undefined
  const client = createClient(options.endpoint, subscriber.region)
  await client('UpdateSubscriber', { SubscriberArn: subscriber.arn, State, ResumePosition })
  const result = { subscriberArn: subscriber.arn, state: State, changed }
  return { result, name: fullNameOf(subscriber), waiting: subscriber.waiting }
}

export const pause = async (given: string, options: ClientOptions & OutputOptions): Promise<void> => {
  const { result, name } = await setState(given, 'STOPPED', options)
  const words = result.changed ? `Paused ${name}. Its events wait until it is resumed.` : `${name} is already paused.`
  report(options, result, words)
}

export const resume = async (given: string, options: ResumeOptions): Promise<void> => {
  const { result, name, waiting } = await setState(given, 'RUNNING', options)
  const backlog = `${options.latest ? 'skipping' : 'with'} ${counted(waiting, 'waiting event')}`
  report(options, result, result.changed ? `Resumed ${name}, ${backlog}.` : `${name} is already running.`)
}
