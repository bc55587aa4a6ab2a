// Checks that erasures were finished, whatever crashed or was under way meanwhile.
import { isErased } from '../../../../domain/event-sourcing/erased.js'
import { idOf } from '../../../../domain/event-sourcing/streams.js'
import { originOf } from '../../../../projections/delivery/lineage.js'
import type { Projections } from '../../../../projections/projections.js'
import { busEventsIn } from '../../../../projections/queries/readers/bus-events.js'
import { withoutErased } from '../../../storage/event-store/erasing.js'
import { pagesAfter } from '../../../storage/event-store/reading.js'
import { fromRecord } from '../../../storage/event-store/record-format.js'
import type { Violation, World } from '../world.js'

export const checkErased = async (world: World, { erasures }: Projections): Promise<Violation | undefined> => {
  if (erasures.isEmpty()) return undefined
  const check = 'erased-contents-are-gone'
  for await (const page of pagesAfter(world.ledger, 0n))
    for (const record of page) {
      const place = `Record ${record.revision} of ${record.stream}`
      if (erasures.hasAny(idOf(record.stream)) && withoutErased([record], erasures)[0] !== record)
        return { check, message: `${place} still holds contents of an erased event.` }
      for (const { entry, payload } of busEventsIn(fromRecord(record))) {
        const eventId = [entry.id, originOf(entry)].find((id) => id && erasures.logsErasing(id).length > 0)
        if (eventId && !isErased(payload)) return { check, eventId, message: `${place} holds a copy of ${eventId}.` }
      }
    }
  return undefined
}
