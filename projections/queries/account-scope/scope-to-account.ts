// The one place where accounts are kept apart in investigations. A question is handed evidence from which the rest is
// already gone, so its answers, counts, suggestions and error messages cannot speak of it.
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { Principal } from '../../../domain/policy/authorize.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { checking, type CheckableQueryContext, type Checked } from '../readers/damage.js'
import type { QueryContext, Revocation } from '../context/query.js'
import { readStream } from '../../ledger/read-stream.js'
import { projectionsWithin } from './projections.js'
import { blankFor, createRedactor } from './redact-records.js'
import { createVisibility, OutOfScope } from './visibility.js'

/** It names each member, so that one which is added to the evidence has to be thought about here. */
export const scopeToAccount = (whole: QueryContext, principal: Principal): CheckableQueryContext => {
  const visibility = createVisibility(whole.projections, principal)
  const projections = projectionsWithin(whole.projections, visibility)
  const redactor = createRedactor(whole, visibility)

  return {
    projections,
    nowMs: whole.nowMs,
    pause: () => whole.pause(),
    evaluate: (evaluation) => whole.evaluate(evaluation),
    // The units are often records, of which other accounts have their share.
    progress: (done, total) => whole.progress(total > 0 ? Math.floor((100 * done) / total) : 100, 100),

    async read(stream, fromRevision, limit) {
      if (visibility.shareOf(stream) === 'none') return []
      const page: RecordedEvent<DomainEvent>[] = []
      for (const recorded of await whole.read(stream, fromRevision, limit))
        page.push((await redactor(recorded)) ?? blankFor(recorded))
      return page
    },

    async readChecked(stream, fromRevision, limit) {
      if (visibility.shareOf(stream) === 'none') return []
      const { context, damageOf } = checking(whole, { givesUnreadable: true })
      const page: Checked[] = []
      for (const recorded of await context.read(stream, fromRevision, limit)) {
        const damage = damageOf(recorded)
        // Nobody can tell whose an unreadable record is, so only its damage is passed on.
        if (damage?.problem === 'unreadable') page.push({ ...blankFor(recorded), damage })
        else page.push((await redactor(recorded)) ?? blankFor(recorded))
      }
      return page
    },

    async readAll(afterPosition) {
      const page: RecordedEvent<DomainEvent>[] = []
      for (let after = afterPosition; page.length === 0;) {
        const all = await whole.readAll(after)
        if (all.length === 0) break
        for (const recorded of all) {
          const seen = await redactor(recorded)
          if (seen) page.push(seen)
          after = recorded.position
        }
      }
      return page
    },

    async waitFor(stream, revision) {
      const share = visibility.shareOf(stream)
      if (share === 'none') throw new OutOfScope('the records')
      if (share === 'all' || categoryOf(stream) !== 'events') return whole.waitFor(stream, revision)
      const deliveries = streams.deliveries(idOf(stream))
      while (projections.streams.headOf(stream).revision < revision)
        await whole.waitFor(deliveries, whole.projections.streams.headOf(deliveries).revision + 1)
    },

    async revocationsOn(busId) {
      const revocations: Revocation[] = []
      for (const resource of whole.projections.directory.subscribersOf(busId).filter(visibility.hosts)) {
        if (whole.projections.subscribers.byId(resource.id)?.revoked === false) continue
        for await (const recorded of readStream(whole, resource.stream))
          if (recorded.event.type === 'SubscriberRevoked') revocations.push({ resource, recorded })
      }
      for (const resource of visibility.ownsId(busId) ? whole.projections.directory.eventSourcesOf(busId) : []) {
        if (visibility.isOwn(resource) || whole.projections.eventSources.byId(resource.id)?.revoked === false) continue
        for await (const recorded of readStream(whole, resource.stream, { from: resource.fromRevision }))
          if (recorded.event.type === 'EventSourceRevoked' && recorded.event.id === resource.id)
            revocations.push({ resource, recorded })
      }
      return revocations
    },
  }
}
