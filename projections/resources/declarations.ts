import type { DeclarationApplied, DeclarationEvent } from '../../domain/declarations/events.js'
import { valuesOf, type Tables } from '../tables/tables.js'

/** How each of the configuration's declarations read when it was last applied. */
export const createDeclarations = (tables: Tables) => {
  const applied = tables.resident<string, DeclarationApplied>('declarations')
  return {
    apply: (event: DeclarationEvent) =>
      event.type === 'DeclarationApplied' ? applied.set(event.key, event) : applied.delete(event.key),
    byKey: (key: string) => applied.get(key),
    all: () => valuesOf(applied),
  }
}
