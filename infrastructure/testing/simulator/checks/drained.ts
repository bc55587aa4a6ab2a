import { archiveNameOf } from '../../../../domain/aggregates/rule/archive-feed.js'
import { nextDueMs } from '../../../../domain/aggregates/rule/schedule.js'
import { isMatchingReplay } from '../../../../domain/delivery/progress.js'
import { streams } from '../../../../domain/event-sourcing/streams.js'
import { sequenceAt } from '../../../../domain/publishing/sequence.js'
import type { Runtime } from '../../../server/runtime.js'
import type { TableStore } from '../../../storage/tables/table-store.js'
import type { Violation, World } from '../world.js'

/** Whether a node has read all that matters, and sees nothing left to do. Leases are renewed for ever. */
export const isDrained = ({ context: { projections } }: Runtime, { appended, clock }: World): boolean => {
  const { deliveries, deliveryView, buses, rules, archives, replays, directory, sourcePositions } = projections
  const revisionOf = (stream: string) => projections.streams.headOf(stream).revision
  const last = appended.findLast(({ stream }) => stream !== streams.nodes)
  const hasNothingOpen = (busId: string) =>
    deliveries.neededFromSequence(busId, { from: 0, below: Infinity }) >=
    sequenceAt(revisionOf(streams.busEvents(busId)) + 1)
  const isUpToDate = (id: string) =>
    deliveryView.pendingRevisionsOf(id).length === 0 &&
    !(deliveries.appliedSubscription(id) && isMatchingReplay(deliveries.progressOf(id)))
  const hasBus = ({ busId }: { busId: string }) => directory.byId(busId)?.deletedMs === undefined
  // A caller may have removed an archive's rule by force, but it must once have been made.
  const areRulesInPlace = () =>
    rules.all().every(hasBus) &&
    archives
      .all()
      .every(
        (archive) =>
          !hasBus(archive) || directory.byId(archive.subscriptionId) || directory.byId(archive.ruleId)?.deletedMs,
      ) &&
    rules.all().every((rule) => !archiveNameOf(rule) || archives.all().some(({ ruleId }) => ruleId === rule.id))
  return (
    (!last || revisionOf(last.stream) === last.revision) &&
    buses.all().every(({ claim }) => claim === undefined) &&
    replays.active().length === 0 &&
    rules.all().every((rule) => nextDueMs(rule, sourcePositions.firedMsOf(rule)) > clock.nowMs()) &&
    areRulesInPlace() &&
    projections.busIds().every(hasNothingOpen) &&
    deliveryView.subscriberIds().every(isUpToDate)
  )
}

const OPEN_WORK = /^(ready|retrying|behind|due|lines|letters|letters-due)\//

/** Finds a row that outlived its delivery. No law would: it only fills the disk, and a rebuild leaves the same row. */
export const leftoverIn = (tables: TableStore): Violation | undefined => {
  const name = Object.keys(tables.dump()).find((each) => OPEN_WORK.test(each))
  return name ? { check: 'drains', message: `Nothing is open, but the table ${name} is not empty.` } : undefined
}
