// Builds a link that will show next week what it shows today: names become ARNs, and ages and "now" become times.
import { iso, timeOf } from '../../../projections/queries/context/time.js'
import type { RequestOf } from '../../queries/inspector.js'
import type { Watch } from '../../queries/sources.js'
import { Copy } from './parts/copy.js'
import { linkWith, type UrlParams } from './route.js'
import { answerTimeMs, ask } from './server/api.js'
import { useLoaded } from './server/use-query.js'

/** Returns the URL parameters that end a view at a given time. */
export type EndAt = (timeMs: number) => UrlParams

const absolute = (time: string | undefined, nowMs: number): string | undefined => {
  const timeMs = timeOf(time ?? '', nowMs)
  return Number.isNaN(timeMs) ? time : iso(timeMs)
}

export const CopyLink = ({ query, endAt }: { query: UrlParams; endAt?: EndAt }) => {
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
