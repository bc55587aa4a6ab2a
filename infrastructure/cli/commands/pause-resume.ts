import { expiryInWords } from '../../../projections/queries/forecast/wording.js'
import { inspectServer } from '../../client/server-inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { createCaller, type ClientOptions } from '../client.js'
import { lookUp, noSuch } from '../find-resource.js'
import type { OutputOptions } from '../terminal.js'
import { forecastOf, NO_WARNINGS, reportWithWarnings } from '../warnings.js'

export interface ResumeOptions extends ClientOptions, OutputOptions {
  readonly latest?: boolean
}

/** Disabling a rule is not a pause, and doing it in place of one would lose events. */
const findSubscriber = async (given: string, options: ClientOptions) => {
  const subscriber = await lookUp(['subscriber', 'pipe'], given, options)
  if (subscriber) return subscriber
  if (!(await lookUp(['rule', 'rule-target'], given, options))) throw noSuch('subscriber', given, options)
  throw new OperatorError(
    'A rule cannot be paused or resumed. DisableRule and EnableRule stop and start it, but it never gets the events that come in between.',
  )
}

const setState = async (given: string, State: 'RUNNING' | 'STOPPED', options: ResumeOptions) => {
  const { kind, name, arn, region, state } = await findSubscriber(given, options)
  if (kind === 'pipe' && options.latest)
    throw new OperatorError(
      'A pipe cannot skip what waits in its source. Purge the queue, or create the pipe again at LATEST.',
    )
  // The API refuses a position for a subscriber that is running, and the command must be safe to repeat.
  const ResumePosition = options.latest && state !== State ? 'LATEST' : undefined
  const call = createCaller(options.endpoint, region)
  const { requestId } = await (kind === 'pipe'
    ? call(State === 'RUNNING' ? 'StartPipe' : 'StopPipe', { Name: name })
    : call('UpdateSubscriber', { SubscriberArn: arn, State, ResumePosition }))
  const inspector = inspectServer(options.endpoint)
  const { summary, ...result } = await inspector.outcome({ subscriber: arn, requestId }).catch((cause: Error) => {
    throw new OperatorError(`The request was accepted, but what it did could not be read. ${cause.message}`, { cause })
  })
  return { kind, summary, result, forecast: await forecastOf(inspector, { subscriber: arn }) }
}

export const pause = async (given: string, options: ClientOptions & OutputOptions): Promise<void> => {
  const { kind, summary, result, forecast } = await setState(given, 'STOPPED', options)
  const { waiting } = forecast
  // Warnings about delivery do not matter to somebody who has just stopped it.
  const shownWarnings = waiting || kind === 'pipe' ? NO_WARNINGS : forecast
  reportWithWarnings(
    options,
    { ...result, waiting },
    shownWarnings,
    summary,
    ...(waiting ? expiryInWords(waiting) : []),
  )
}

export const resume = async (given: string, options: ResumeOptions): Promise<void> => {
  const { summary, result, forecast } = await setState(given, 'RUNNING', options)
  reportWithWarnings(options, result, forecast, forecast.blocked > 0 ? `${summary} It cannot deliver now.` : summary)
}
