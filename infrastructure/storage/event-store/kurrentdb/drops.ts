import { ANY } from '@eventstore/db-client'
import * as t from 'io-ts'
import type { Connection } from './connection.js'
import { note, readEvents } from './streams.js'

/** One truncation. It keeps the stream's `offset`, which could not be read once all of the stream's events are gone. */
const Drop = t.type({ stream: t.string, beforeRevision: t.number, offset: t.number })
type Drop = t.TypeOf<typeof Drop>

/**
 * What has been dropped from each stream. `$all` shows truncated events until a scavenge, so readers must leave them
 * out. One stream lists the drops, which spares readers a look at the metadata of every stream that they meet.
 */
export class Drops {
  readonly #byStream = new Map<string, Drop>()
  #nextRevision = 0n

  constructor(
    private readonly connection: Connection,
    private readonly name: string,
  ) {}

  /** Returns the stream's latest truncation, as of the last `refresh`. */
  of(stream: string): Drop | undefined {
    return this.#byStream.get(stream)
  }

  async refresh(): Promise<void> {
    const fromRevision = this.#nextRevision
    for (const { data, revision } of await readEvents(this.connection, this.name, { fromRevision })) {
      if (Drop.is(data)) this.#take(data)
      if (revision >= this.#nextRevision) this.#nextRevision = revision + 1n
    }
  }

  async add(drop: Drop): Promise<void> {
    if (!this.#isNews(drop)) return
    // Neither their order nor a repeat matters, so there is no revision to expect.
    await note(this.connection, this.name, ANY, 'PrefixDropped', drop)
    this.#take(drop)
  }

  #isNews({ stream, beforeRevision }: Drop): boolean {
    return beforeRevision > (this.of(stream)?.beforeRevision ?? 0)
  }

  #take(drop: Drop): void {
    if (this.#isNews(drop)) this.#byStream.set(drop.stream, drop)
  }
}
