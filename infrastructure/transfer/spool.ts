import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'

/** A queue of values that keeps only its last one in memory. The rest wait in a temporary folder that is this user's alone. */
export class Spool<Value> {
  #folder: string | undefined
  #written = 0
  #last: Value | undefined

  push(value: Value): void {
    if (this.#last !== undefined) {
      this.#folder ??= mkdtempSync(join(tmpdir(), 'ledgerbus-import-'))
      writeFileSync(join(this.#folder, String(this.#written++)), serialize(this.#last))
    }
    this.#last = value
  }

  /** Yields the values in order, and frees each one's file as it goes. */
  *drain(): Generator<Value> {
    for (let index = 0; index < this.#written; index++) {
      const file = join(this.#folder!, String(index))
      yield deserialize(readFileSync(file)) as Value
      rmSync(file)
    }
    if (this.#last !== undefined) yield this.#last
  }

  discard(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true })
  }
}
