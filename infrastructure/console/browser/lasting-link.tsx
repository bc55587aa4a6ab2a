// A link in a report must show next week what it shows today. So it has ARNs for names, and times for ages and for "now".
import { iso, timeOf } from '../../../projections/queries/context/time.js'
import type { RequestOf } from '../../queries/inspector.js'
import type { Watch } from '../../queries/sources.js'
import { Copy } from './parts/copy.js'
import { linkWith, type Query } from './route.js'
import { answerTimeMs } from './server/answer-time.js'
import { ask } from './server/questions.js'
import { useLoaded } from './server/use-answer.js'

/** The query that keeps a view from going on past a time. */
export type EndAt = (timeMs: number) => Query

const absolute = (time: string | undefined, nowMs: number): string | undefined => {
  const timeMs = timeOf(time ?? '', nowMs)
  return Number.isNaN(timeMs) ? time : iso(timeMs)
}

export const CopyLink = ({ query, endAt }: { query: Query; endAt?: EndAt }) => {
  const { name, bus, subscriber, at, since, until = since && 'now' } = query
  const kind = query.kind as RequestOf<'arns'>['kind']
  // The names are resolved as the view opens, so that the link is to the resources that the view found.
  const { answer, isLoading } = useLoaded(linkWith({}), (watch: Watch) =>
    ask('arns', { resource: name, kind, at, bus, subscriber }, watch),
  )
  const arns = isLoading ? undefined : answer
  const url = (): string => {
    const nowMs = Math.max(answerTimeMs(), Date.parse(arns!.now))
    const given = Object.entries({
      ...query,
      name: arns!.resource ?? name,
      bus: arns!.bus ?? bus,
      subscriber: arns!.subscriber ?? subscriber,
      since: absolute(since, nowMs),
      until: absolute(until, nowMs),
      at: absolute(at, nowMs),
    }).filter(([, value]) => value)
    return new URL(linkWith({ ...endAt?.(nowMs), ...Object.fromEntries(given), live: '' }), location.href).href
  }
  return <Copy label="Copy link" text={url} isDisabled={!arns} />
}
