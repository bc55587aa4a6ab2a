// This is the one place where queries keep accounts apart. A query gets a context from which other accounts' data is
// already gone, so its answers, counts, suggestions and error messages cannot reveal it.
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { Principal } from '../../../domain/policy/authorize.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { withHashChecks, type CheckableQueryContext, type Checked } from '../readers/damage.js'
import type { QueryContext, Revocation } from '../context/query.js'
import { readStream } from '../../ledger/read-stream.js'
import { scopeProjections } from './projections.js'
import { placeholderFor, createRedactor } from './redact-records.js'
import { createVisibility, OutOfScope } from './visibility.js'

/** Narrows a context to one account. It names each member, so that a new one is not passed through by accident. */
export const scopeToAccount = (unscoped: QueryContext, principal: Principal): CheckableQueryContext => {
  const visibility = createVisibility(unscoped.projections, principal)
  const projections = scopeProjections(unscoped.projections, visibility)
  const redactor = createRedactor(unscoped, visibility)

  return {
    projections,
    nowMs: unscoped.nowMs,
    pause: () => unscoped.pause(),
    evaluate: (evaluation) => unscoped.evaluate(evaluation),
    // It reports a percentage, because a count of records would include other accounts' records.
    progress: (done, total) => unscoped.progress(total > 0 ? Math.floor((100 * done) / total) : 100, 100),

    async read(stream, fromRevision, limit) {
      if (visibility.accessTo(stream) === 'none') return []
      const page: RecordedEvent<DomainEvent>[] = []
      for (const recorded of await unscoped.read(stream, fromRevision, limit))
        page.push((await redactor(recorded)) ?? placeholderFor(recorded))
      return page
    },

    async readChecked(stream, fromRevision, limit) {
      if (visibility.accessTo(stream) === 'none') return []
      const { context, damageOf } = withHashChecks(unscoped, { givesUnreadable: true })
      const page: Checked[] = []
      for (const recorded of await context.read(stream, fromRevision, limit)) {
        const damage = damageOf(recorded)
        // Nobody can tell whose an unreadable record is, so only its damage is passed on.
        if (damage?.problem === 'unreadable') page.push({ ...placeholderFor(recorded), damage })
        else page.push((await redactor(recorded)) ?? placeholderFor(recorded))
      }
      return page
    },

    async readAll(afterPosition) {
      const page: RecordedEvent<DomainEvent>[] = []
      for (let after = afterPosition; page.length === 0;) {
        const all = await unscoped.readAll(after)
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
      const access = visibility.accessTo(stream)
      if (access === 'none') throw new OutOfScope('the records')
      if (access === 'all' || categoryOf(stream) !== 'events') return unscoped.waitFor(stream, revision)
      const deliveries = streams.deliveries(idOf(stream))
      while (projections.streams.headOf(stream).revision < revision)
        await unscoped.waitFor(deliveries, unscoped.projections.streams.headOf(deliveries).revision + 1)
    },

    async revocationsOn(busId) {
      const revocations: Revocation[] = []
      for (const resource of unscoped.projections.directory.subscribersOf(busId).filter(visibility.isForeignOnOwnBus)) {
        if (unscoped.projections.subscribers.byId(resource.id)?.revoked === false) continue
        for await (const recorded of readStream(unscoped, resource.stream))
          if (recorded.event.type === 'SubscriberRevoked') revocations.push({ resource, recorded })
      }
      for (const resource of visibility.ownsId(busId) ? unscoped.projections.directory.eventSourcesOf(busId) : []) {
        if (visibility.isOwn(resource) || unscoped.projections.eventSources.byId(resource.id)?.revoked === false)
          continue
        for await (const recorded of readStream(unscoped, resource.stream, { from: resource.fromRevision }))
          if (recorded.event.type === 'EventSourceRevoked' && recorded.event.id === resource.id)
            revocations.push({ resource, recorded })
      }
      return revocations
    },
  }
}
