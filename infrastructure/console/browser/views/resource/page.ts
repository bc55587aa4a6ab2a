// Loads everything on a resource's page together. The first answer settles the moment, and the other queries are
// asked about that same time, so the parts of the page cannot disagree.
import type { Difference } from '../../../../../projections/queries/history/diff.js'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import type { Activity } from '../../../../../projections/queries/overview/activity.js'
import { timeOf } from '../../../../../projections/queries/context/time.js'
import type { RequestOf } from '../../../../queries/inspector.js'
import type { Watch } from '../../../../queries/sources.js'
import { deliversHere } from '../../kinds.js'
import type { UrlParams } from '../../route.js'
import { ask, Refused } from '../../server/api.js'
import { useLoaded } from '../../server/use-query.js'
import { loadHistory, type History } from './history.js'

/** The resource at the page's moment, or the reason why there is none: it had not been created, say. */
type Moment =
  { readonly shown: Shown; readonly refusal?: undefined } | { readonly shown?: undefined; readonly refusal: Refused }

export type Page = Moment & {
  readonly now: Shown
  /** Whether the moment was chosen. Otherwise it is the present. */
  readonly isAsOf: boolean
  /** The differences between the moment and now. */
  readonly differences: readonly Difference[]
  readonly history: History
  /** Present only for a resource that has deliveries. */
  readonly activity?: Activity
}

/** All that a cross-account caller may know of a bus that was shared with it. */
export interface SharedBus {
  readonly sharedBusArn: string
}

const momentOf = (request: RequestOf<'show'>, watch: Watch): Promise<Moment> =>
  ask('show', request, watch).then(
    (shown) => ({ shown }),
    (refusal: Error) => (refusal instanceof Refused ? { refusal } : Promise.reject(refusal)),
  )

const loadPage = async (naming: RequestOf<'show'>, { at, since, until }: UrlParams, watch: Watch): Promise<Page> => {
  const chosen = at === undefined ? undefined : await momentOf({ ...naming, at }, watch)
  const now = await ask('show', naming, watch)
  const moment = chosen ?? { shown: now }
  const resource = now.permanentName
  const then = chosen?.shown
  const hasDeliveries = deliversHere(now)
  const [history, activity, diff] = await Promise.all([
    loadHistory({ resource, until: now.at }, watch),
    hasDeliveries ? ask('activity', { subscriber: resource, since, until, at: moment.shown?.at }, watch) : undefined,
    // Nothing changes after a deletion, which is not itself a change to any field.
    then && !then.deletedAt && !now.deletedAt ? ask('diff', { resource, from: then.at, to: now.at }, watch) : undefined,
  ])
  return { ...moment, now, isAsOf: chosen !== undefined, differences: diff?.changes ?? [], history, activity }
}

/** A name and an age are resolved once. While the page stays open, it keeps to that resource and that time. */
export const usePage = (query: UrlParams) => {
  const { name = '', at, since, until } = query
  const kind = query.kind as RequestOf<'show'>['kind']
  return useLoaded<Page | SharedBus>(
    [name, kind, at, since, until],
    async ({ previous, signal }) => {
      if (previous && 'now' in previous)
        return loadPage(
          { resource: previous.now.permanentName },
          { ...query, at: at && (previous.shown?.at ?? at) },
          { signal },
        )
      // A time that cannot be read is refused later, beside the field in which it can be corrected.
      const naming = { resource: name, kind, at: Number.isNaN(timeOf(at ?? '', 0)) ? undefined : at }
      const { resource = name, isForeign } = await ask('arns', naming, { signal })
      return isForeign ? { sharedBusArn: resource } : loadPage({ resource, kind }, query, { signal })
    },
    { isLive: true },
  )
}
