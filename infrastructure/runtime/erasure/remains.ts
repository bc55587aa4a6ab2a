import { plural } from '../../../projections/queries/context/wording.js'
import type { StoredRecord } from '../../storage/event-store/event-store.js'
import type { StoredPart } from '../../storage/event-store/record-format.js'

const NAMED_MAX = 5

const nameOf = ({ stream, revision }: StoredRecord): string => `${revision} of ${stream}`

const listOf = (records: ReadonlySet<string>): string => {
  const more = records.size > NAMED_MAX ? ', and more' : ''
  return `${plural(records.size, 'record')} (${[...records].slice(0, NAMED_MAX).join(', ')}${more})`
}

/** Gathers what an erasure could not remove from the ledger, and words it. */
export class Remains {
  readonly #unwritable = new Set<string>()
  readonly #damaged = new Set<string>()
  readonly #unsalted = new Set<string>()
  readonly #inBodies = new Set<string>()
  readonly #members = new Set<string>()
  /** The copies that were forwarded to another account's bus. */
  readonly foreignCopies = new Set<string>()

  noteUnwritable(record: StoredRecord): void {
    this.#unwritable.add(nameOf(record))
  }

  noteDamaged(record: StoredRecord): void {
    this.#damaged.add(nameOf(record))
  }

  /** Notes the parts of a record of the first schema that are to be erased. */
  noteOld(record: StoredRecord, parts: readonly StoredPart[]): void {
    for (const { index, inBody } of parts) {
      if (index !== undefined) this.#unsalted.add(nameOf(record))
      if (inBody.length > 0) this.#inBodies.add(nameOf(record))
      for (const member of inBody) this.#members.add(member)
    }
  }

  inWords(): string[] {
    const when = (records: ReadonlySet<string>, sentence: string) => (records.size > 0 ? [sentence] : [])
    return [
      ...when(
        this.#unwritable,
        `This store cannot rewrite a record, so the contents stay in ${listOf(this.#unwritable)} until retention drops them and the store is scavenged. The server no longer shows them, but the store itself, --ledger and export do.`,
      ),
      ...when(
        this.#inBodies,
        `An earlier release wrote ${listOf(this.#inBodies)} with these members in the hashed body, where they stay until retention drops them: ${[...this.#members].sort().join(', ')}.`,
      ),
      ...when(
        this.#unsalted,
        `An earlier release wrote ${listOf(this.#unsalted)} without salt, so the hashes that are left would confirm a correct guess at the erased data.`,
      ),
      ...when(this.#damaged, `Nothing could be erased from ${listOf(this.#damaged)}, because of damage.`),
      ...when(
        this.foreignCopies,
        `Other accounts' buses hold ${plural(this.foreignCopies.size, 'forwarded event')}, which only those accounts or an operator can erase.`,
      ),
    ]
  }
}
