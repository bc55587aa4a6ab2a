// A suppressed duplicate leaves no data to search, so a search that finds nothing has to say that there were some.
import type { DomainEvent } from '../../../domain/catalogue.js'

const ORIGINALS_MAX = 3

export const createSuppressed = () => {
  let count = 0
  const originals = new Set<string>()
  return {
    add(event: DomainEvent): void {
      if (event.type !== 'DuplicatesSuppressed') return
      count += event.duplicates.length
      for (const { eventId } of event.duplicates) if (originals.size < ORIGINALS_MAX) originals.add(eventId)
    },

    notes(): string[] {
      if (count === 0) return []
      const entries = count === 1 ? '1 entry was' : `${count.toLocaleString('en-US')} entries were`
      return [
        `${entries} suppressed by deduplication in this window. A duplicate's data is not kept, so it cannot be searched. "explain" lists an original's duplicates; try ${[...originals].join(', ')}.`,
      ]
    },
  }
}
