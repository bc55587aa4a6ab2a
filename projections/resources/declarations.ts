import type { DeclarationApplied } from '../../domain/declarations/events.js'
import { valuesOf, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** Tracks each declaration in the configuration as it was when last applied. */
export const createDeclarations = (tables: Tables) => {
  const applied = tables.resident<string, DeclarationApplied>('declarations')
  return projection({
    name: 'declarations',

    on: {
      declarations: ({ event }) =>
        event.type === 'DeclarationApplied' ? applied.set(event.key, event) : applied.delete(event.key),
    },

    byKey: (key: string) => applied.get(key),
    all: () => valuesOf(applied),
  })
}
