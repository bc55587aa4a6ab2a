import type { Kind } from '../table-store.js'
import type { BufferedTable } from './buffered-table.js'

interface Opened {
  readonly kind: Kind
  readonly table: WeakRef<BufferedTable>
}

/**
 * Makes sure that a name has one table at a time. Each subscriber has a dozen, so one that nobody holds is let go, and
 * opened again if it is asked for. One with changes is held by the next commit.
 */
export class OpenTables {
  private readonly byName = new Map<string, Opened>()
  private readonly residents: BufferedTable[] = []
  private readonly collected = new FinalizationRegistry<string>((name) => this.find(name) ?? this.byName.delete(name))

  constructor(private readonly open: (kind: Kind, name: string) => BufferedTable) {}

  named(kind: Kind, name: string): BufferedTable {
    const opened = this.byName.get(name)
    if (opened && opened.kind !== kind) throw new Error(`The table ${name} cannot be both ${kind} and ${opened.kind}.`)
    let table = opened?.table.deref()
    if (table) return table
    table = this.open(kind, name)
    this.byName.set(name, { kind, table: new WeakRef(table) })
    if (kind === 'resident') this.residents.push(table)
    else this.collected.register(table, name)
    return table
  }

  all(): { name: string; kind: Kind; table: BufferedTable }[] {
    return [...this.byName].flatMap(([name, { kind }]) => {
      const table = this.find(name)
      return table ? [{ name, kind, table }] : []
    })
  }

  private find(name: string): BufferedTable | undefined {
    return this.byName.get(name)?.table.deref()
  }
}
