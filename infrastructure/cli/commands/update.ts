import type { UpdateRequest } from '../../../projections/queries/update/update.js'
import { inspectServer } from '../../client/server-inspector.js'
import { readObject } from '../../support/input/json.js'
import { OperatorError } from '../../support/operator-error.js'
import { EXIT } from '../failures.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { print, report, styled, type OutputOptions } from '../terminal.js'
import { forecastOf, reportWithWarnings } from '../warnings.js'
import { whatIfInWords } from './what-if.js'

export interface UpdateOptions
  extends ReadOptions, OutputOptions, Pick<UpdateRequest, 'allowResets' | 'ifMatch' | 'dryRun' | 'since' | 'until'> {
  readonly set?: Readonly<Record<string, string>>
  readonly unset?: readonly string[]
  readonly filter?: string
  readonly retries?: number
  /** In seconds. */
  readonly maxAge?: number
  readonly check?: boolean
}

const fieldsIn = ({ set, unset = [], filter, retries, maxAge }: UpdateOptions) => {
  const given = Object.entries({ filter, retries, maxAge, ...set }).filter(([, value]) => value !== undefined)
  const fields = [...unset.map((path) => [path, null] as const), ...given]
  return fields.length > 0 ? Object.fromEntries(fields) : undefined
}

export const update = async (subscriber: string, file: string | undefined, options: UpdateOptions): Promise<void> => {
  const { dryRun, allowResets, ifMatch, since, until } = options
  if (options.ledger !== undefined && !dryRun)
    throw new OperatorError(
      'Only a running server can update. Give its --endpoint in place of --ledger, or add --dry-run.',
    )
  const set = fieldsIn(options)
  if ((set === undefined) === (file === undefined))
    throw new OperatorError(
      'Give either a file, or fields to change with --set, --unset, --filter, --retries or --max-age.',
    )
  const request = { subscriber, set, update: file === undefined ? undefined : await readObject(file), allowResets }

  const tried = await inspect(options, (inspector, watch) =>
    inspector.update({ ...request, ifMatch, since, until, dryRun: true }, watch),
  )
  const { whatIf, etag, reference } = tried
  if (whatIf && !options.json) print(...whatIfInWords(whatIf), '')
  if (options.check && !whatIf?.harmless) {
    process.exitCode = EXIT.failure
    return report(options, tried, 'Nothing was changed, because the update was not found harmless.')
  }
  if (dryRun)
    return report(options, tried, `Nothing was changed. To apply it, give --if-match ${etag} in place of --dry-run.`)

  const inspector = inspectServer(options.endpoint)
  const done = await inspector.update({ ...request, ifMatch: etag })
  const missed =
    done.applied && whatIf?.newlyMatched && suggestion(options, 'redrive', reference, '--missed', '--dry-run')
  reportWithWarnings(
    options,
    { ...done, whatIf },
    await forecastOf(inspector, { subscriber: done.subscriberArn }),
    [styled('bold', done.applied ? `Updated ${done.subscriber}.` : `${done.subscriber} was already so.`)],
    ...(missed ? [`The events that it missed are not sent by themselves. To see which: ${missed}`] : []),
  )
}
