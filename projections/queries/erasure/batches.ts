// A pipe's enrichment may answer a batch with records that no longer say which one they were made from. An erasure
// cannot follow those onto a bus, because it would take other people's events, so it reports them.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { plural } from '../context/wording.js'
import type { QueryContext } from '../context/query.js'
import { factsAbout } from '../explain/verdicts.js'
import type { Choice } from './choose.js'

const wasForwardedInBatch = async (context: QueryContext, pipeId: string, sequence: number): Promise<boolean> =>
  (await factsAbout(context, pipeId, [sequence, sequence])).some(
    ({ event }) =>
      'attempts' in event &&
      event.attempts.some((each) => each.sequence === sequence && each.batch && each.enrichment && each.forward),
  )

/** Returns a sentence on each pipe that may still have a record from which a chosen event was made. */
export const untracedOrigins = ({ enrichedBy }: Choice): string[] =>
  [...enrichedBy].map(
    (arn) =>
      `The pipe ${parseResourceArn(arn).name} made some of these events from a batch of records. Unless you have erased there, search it too.`,
  )

/** Returns a sentence on each pipe whose chosen records may have copies on a bus that cannot be traced. */
export const untracedCopies = async (context: QueryContext, { byLog }: Choice): Promise<string[]> => {
  const { directory, lineage } = context.projections
  const sentences: string[] = []
  for (const [logId, chosen] of byLog) {
    const { kind, name } = directory.byId(logId)!
    let count = 0
    for (const { sequence, eventId = '' } of kind === 'pipe' ? chosen.values() : [])
      if (sequence !== undefined && lineage.copiesOf(logId, eventId).length === 0)
        count += Number(await wasForwardedInBatch(context, logId, sequence))
    if (count > 0)
      sentences.push(
        `The enrichment of ${name} had ${plural(count, 'record')} in a batch with others, and nothing says which events it made of which. Search its target bus, and erase there too.`,
      )
  }
  return sentences
}
