import type { DomainEvent } from '../../../domain/catalogue.js'
import type { Recorded } from '../../../domain/recorded.js'
import { readStream, type Revisions, type StreamReader } from '../reading.js'

/** A stretch is held whole, and each record may have a megabyte. */
const STRETCH_MAX = 32

/** Newest first. A store reads only forwards, so it takes stretches, which start short for a reader that wants few. */
export async function* readBackwards(
  reader: StreamReader,
  stream: string,
  { from, below }: Revisions,
): AsyncGenerator<Recorded<DomainEvent>> {
  for (let end = below, length = 1; end > from; end -= length, length = Math.min(length * 2, STRETCH_MAX)) {
    const stretch: Recorded<DomainEvent>[] = []
    for await (const recorded of readStream(reader, stream, { from: Math.max(from, end - length), below: end }))
      stretch.push(recorded)
    yield* stretch.reverse()
  }
}
