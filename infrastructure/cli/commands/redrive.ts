// `redrive` and `dismiss`, which choose undelivered events in the same way.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { Redrive, RedriveRequest } from '../../../projections/queries/undelivered/redrive.js'
import type { Choice, Chosen, Example } from '../../../projections/queries/undelivered/choosing.js'
import type { Missed } from '../../../projections/queries/undelivered/missed.js'
import type { Dismissal } from '../../../projections/queries/undelivered/dismiss.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { OperatorError } from '../../support/operator-error.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion, type Source } from '../suggestion.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'
import { itemOf } from '../../../projections/queries/context/terms.js'
import { forecastOf, reportWithWarnings } from '../warnings.js'

export interface RedriveOptions
  extends
    ReadOptions,
    OutputOptions,
    Pick<RedriveRequest, 'since' | 'until' | 'dryRun' | 'ignoreFilter' | 'missed' | 'includeNotSubscribed'> {
  readonly end?: RedriveRequest['ends']
  readonly code?: string[]
  readonly id?: string[]
}

const causeOf = ({ end, code }: { end: string; code?: string }): string => (code ? `${end} after ${code}` : end)

const exampleLine = (example: Example): Line => [
  styled('dim', `  ${example.eventId}  ${causeOf(example)} at ${example.endedAt}`),
]

const chosenInWords = (
  { reference, dryRun, causes, examples, passedOver, inherited }: Chosen,
  source: Source,
): Line[] => [
  ...causes.map((cause) => `  ${cause.count} ${causeOf(cause)}`),
  ...(inherited > 0 ? [`${inherited} of them had failed for an earlier subscriber or target of that name.`] : []),
  ...(dryRun ? examples : []).map(exampleLine),
  ...passedOver.map(
    (id) =>
      `Passed over ${id}. To see where it stands: ${suggestion(source, 'explain', id, '--subscriber', reference)}`,
  ),
]

const missedInWords = (answer: Redrive, missed: Missed, source: Source, isBlocked: boolean): Line[] => {
  const { subscriber, dryRun, selected, stopped } = answer
  const { scanned, examples, notSubscribed, awaitingReplay, copies, isChangePending } = missed
  const events = plural(selected, 'missed event')
  const action = isBlocked ? `queued for ${subscriber}, which cannot deliver now` : `delivered to ${subscriber}`
  const outcome = dryRun ? `${events} would be ${action}. Nothing was sent.` : `${events} will be ${action}.`
  const none = `There is nothing to send to ${subscriber}, among ${plural(scanned, 'retained event')}.`
  const left = (count: number, why: string) => count > 0 && `Left ${plural(count, 'matching event')} ${why}`
  return [
    [styled('bold', selected === 0 ? none : outcome)],
    ...(dryRun ? examples : []).map(({ eventId, time }) => [styled('dim', `  ${eventId}  published at ${time}`)]),
    ...chosenInWords(answer, source),
    ...[
      stopped && selected > 0 && 'It is stopped, so they wait until it is resumed.',
      left(notSubscribed, 'from when it did not exist or was disabled. Add --include-not-subscribed to send them.'),
      left(awaitingReplay, 'that its own replay has yet to reach.'),
      left(copies, 'that a replay of an archive published. To send those, replay the archive again.'),
      isChangePending && 'Its last change has yet to take effect, so it may miss more. Run this again afterwards.',
    ].filter((line) => line !== false),
  ]
}

export const redriveInWords = (answer: Redrive, source: Source = {}, isBlocked = false): Line[] => {
  if (answer.missed) return missedInWords(answer, answer.missed, source, isBlocked)
  const { subscriber, reference, dryRun, selected, stopped, rejected, skippedLeft, withoutTarget, replayed } = answer
  const item = itemOf(parseResourceArn(answer.subscriberArn))
  const events = plural(selected, item)
  const action = isBlocked ? `queued for ${subscriber}, which cannot deliver now` : `delivered to ${subscriber} again`
  const outcome = dryRun ? `${events} would be ${action}. Nothing was sent.` : `${events} will be ${action}.`
  const why =
    rejected.count + skippedLeft + withoutTarget + replayed > 0
      ? ''
      : `: no ${item} that fits was left dead-lettered, dropped or expired`
  return [
    [styled('bold', selected === 0 ? `There is nothing to redrive for ${subscriber}${why}.` : outcome)],
    ...(stopped && selected > 0 ? ['It is stopped, so they wait until it is resumed.'] : []),
    ...chosenInWords(answer, source),
    ...(rejected.count > 0
      ? [
          `Left ${plural(rejected.count, item)} that its filters now reject. Add --ignore-filter to send them anyway, or let them go: ${suggestion(source, 'dismiss', reference)}`,
          ...rejected.examples.map(exampleLine),
        ]
      : []),
    ...(withoutTarget > 0
      ? [`Left ${plural(withoutTarget, 'event')} of a removed target. To send them, put a target with the same Id.`]
      : []),
    ...(replayed > 0
      ? [
          `Left ${plural(replayed, 'event')} of an earlier subscriber of that name, because this one's replay covers them.`,
        ]
      : []),
    ...(skippedLeft > 0
      ? [`Left ${plural(skippedLeft, 'event')} that a resume skipped. Add --end skipped to send them.`]
      : []),
  ]
}

const dismissalInWords = (answer: Dismissal, source: Source): Line[] => {
  const { subscriber, dryRun, selected } = answer
  const item = itemOf(parseResourceArn(answer.subscriberArn))
  const events = plural(selected, `undelivered ${item}`)
  const outcome = dryRun
    ? `${events} of ${subscriber} would be dismissed. Nothing was changed.`
    : `Dismissed ${events} of ${subscriber}. A dismissed ${item} can no longer be redriven.`
  const none = `There is nothing to dismiss for ${subscriber}: no ${item} that fits was left dead-lettered, dropped or expired.`
  return [[styled('bold', selected === 0 ? none : outcome)], ...chosenInWords(answer, source)]
}

const choiceOf = (command: string, subscriber: string, options: RedriveOptions): Choice => {
  const { since, until, end: ends, code: codes, id: ids, dryRun } = options
  if (options.ledger !== undefined && !dryRun)
    throw new OperatorError(
      `Only a running server can ${command}. Give its --endpoint in place of --ledger, or add --dry-run.`,
    )
  return { subscriber, since, until, ends, codes, ids, dryRun }
}

export const redrive = async (subscriber: string, options: RedriveOptions): Promise<void> => {
  const { ignoreFilter, missed, includeNotSubscribed } = options
  const request = { ...choiceOf('redrive', subscriber, options), ignoreFilter, missed, includeNotSubscribed }
  const [answer, forecast] = await inspect(options, async (inspector, watch) => {
    const answer = await inspector.redrive(request, watch)
    return [answer, await forecastOf(inspector, { subscriber: answer.subscriberArn })] as const
  })
  // Whoever redrives already knows that events were dropped.
  const warnings = forecast.warnings.filter(({ code }) => code !== 'dropping')
  reportWithWarnings(
    options,
    answer,
    { ...forecast, warnings },
    ...redriveInWords(answer, options, forecast.blocked > 0),
  )
}

export const dismiss = async (subscriber: string, options: RedriveOptions): Promise<void> => {
  const request = choiceOf('dismiss', subscriber, options)
  const answer = await inspect(options, (inspector, watch) => inspector.dismiss(request, watch))
  report(options, answer, ...dismissalInWords(answer, options))
}
