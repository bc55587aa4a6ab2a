// `replay` sends past events again: to a subscriber's target through a copy of it, or from an archive to its bus.
import { timeOf, iso } from '../../../projections/queries/context/time.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import type { describeSubscriber } from '../../../projections/resources/responses/subscriber.js'
import { inspectServer } from '../../client/server-inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { createClient, type ClientOptions } from '../client.js'
import { find, lookUp } from '../find-resource.js'
import { suggestion } from '../suggestion.js'
import { report, type OutputOptions } from '../terminal.js'
import { forecastOf, reportWithWarnings } from '../warnings.js'

export interface ReplayOptions extends ClientOptions, OutputOptions {
  readonly since?: string
  readonly until?: string
  readonly name?: string
  readonly rule?: readonly string[]
}

interface Replay {
  readonly name: string
  /** It is absent for the oldest event that is kept. */
  readonly startMs?: number
  readonly endMs: number
}

const periodInWords = ({ startMs, endMs }: Replay): string =>
  `from ${startMs === undefined ? 'the oldest' : iso(startMs)} to ${iso(endMs)}`

const replayToSubscriber = async (subscriber: Resource<'subscriber'>, replay: Replay, options: ReplayOptions) => {
  if (options.rule) throw new OperatorError('Only the replay of an archive takes --rule.')
  if (subscriber.state === 'REVOKED') throw new OperatorError(`The subscriber ${fullNameOf(subscriber)} is revoked.`)
  const call = createClient(options.endpoint, subscriber.region)
  const described = await call<ReturnType<typeof describeSubscriber>>('DescribeSubscriber', {
    SubscriberArn: subscriber.arn,
  })
  const { SubscriberArn, State, SubscriberDetails, Revoked, CreationTime, LastModifiedTime, ...settings } = described
  const { name: Name, startMs, endMs } = replay
  const start =
    startMs === undefined ? { PointType: 'HORIZON' } : { PointType: 'TIMESTAMP', StartingPoint: new Date(startMs) }
  const { SubscriberArn: subscriberArn } = await call<{ SubscriberArn: string }>('CreateSubscriber', {
    ...settings,
    Name,
    Description: `A replay for ${subscriber.name}`,
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { ...start, EndPoint: new Date(endMs) },
  })
  const copy = fullNameOf({ ...subscriber, name: Name })
  reportWithWarnings(
    options,
    { name: Name, subscriberArn },
    await forecastOf(inspectServer(options.endpoint), { subscriber: subscriberArn }),
    `${copy}, a copy of ${subscriber.name}, is sending its target the matching events ${periodInWords(replay)}.`,
    `To follow it: ${suggestion(options, 'show', copy)}`,
    `When it has finished: ${suggestion(options, 'unsubscribe', copy)}`,
  )
}

const replayArchive = async (archive: Resource<'archive'>, replay: Replay, options: ReplayOptions) => {
  const { name: ReplayName, startMs = 0, endMs } = replay
  const bus = fullNameOf({ name: '', busArn: archive.eventBusArn })
  const rules = await Promise.all(
    (options.rule ?? []).map((rule) =>
      find('rule', /[:/]/.test(rule) ? rule : bus + rule, { ...options, region: archive.region }),
    ),
  )
  const { ReplayArn: replayArn } = await createClient(options.endpoint, archive.region)<{ ReplayArn: string }>(
    'StartReplay',
    {
      ReplayName,
      EventSourceArn: archive.arn,
      EventStartTime: new Date(startMs),
      // StartReplay leaves out its end, and --until includes it.
      EventEndTime: new Date(endMs + 1),
      Destination: { Arn: archive.eventBusArn, FilterArns: options.rule && rules.map(({ arn }) => arn) },
    },
  )
  report(
    options,
    { name: ReplayName, replayArn },
    `${ReplayName} is publishing the events of ${archive.name} ${periodInWords(replay)}, for ${rules.map(({ name }) => name).join(', ') || 'every rule of its bus'}.`,
    `To follow it: ${suggestion(options, 'show', ReplayName)}`,
  )
}

export const replay = async (given: string, options: ReplayOptions): Promise<void> => {
  const source = await lookUp(['subscriber', 'archive'], given, options)
  if (!source)
    throw new OperatorError(
      `There is no subscriber or archive '${given}'. For a rule, replay an archive of its bus with --rule, or use redrive --missed.`,
    )
  // The server's clock decides what "2h" means, as it does for the investigations.
  const nowMs = Date.parse((await inspectServer(options.endpoint).arns({})).now)
  const chosen = {
    name: options.name ?? `${source.name.slice(0, 40)}-replay-${iso(nowMs).replace(/\D/g, '').slice(0, 14)}`,
    startMs: options.since === undefined ? undefined : timeOf(options.since, nowMs),
    endMs: timeOf(options.until ?? 'now', nowMs),
  }
  await (source.kind === 'archive'
    ? replayArchive(source, chosen, options)
    : replayToSubscriber(source, chosen, options))
}
