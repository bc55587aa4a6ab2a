// `dismiss` gives up undelivered events, so that their subscriber is no longer failing and retention may drop them.
import * as E from 'fp-ts/lib/Either.js'
import type { Query } from '../context/query.js'
import { Choice, choose, type Chosen, type WritableQueryContext } from './choosing.js'

export interface Dismissal extends Chosen {
  /** How many were dismissed, which is 0 in a dry run. */
  readonly dismissed: number
}

export const dismiss: Query<Choice, Dismissal, WritableQueryContext> = {
  request: Choice,
  async ask(context, request) {
    const done = await choose(context, 'Dismiss', request, () =>
      E.right(({ id: subscriberId }) => ({
        decide: (chosen) =>
          E.right([{ type: 'DeliveriesDismissed', subscriberId, sequences: chosen.map(({ sequence }) => sequence) }]),
      })),
    )
    if (E.isLeft(done)) return done
    const { resource, ...chosen } = done.right
    return E.right({ ...chosen, dismissed: chosen.dryRun ? 0 : chosen.selected })
  },
}
