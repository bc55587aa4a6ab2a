import type { ExplainOptions } from '../commands/explain.js'
import { RESOURCE, type Grammar } from './common.js'

export const addExplain = ({ reading }: Grammar): void => {
  reading('explain', 'say what became of an event, and why')
    .argument('<event>', 'its EventId or SequenceNumber')
    .option('--subscriber <subscriber>', `only this one, in full: ${RESOURCE}`)
    .option('--bus <bus>', 'the bus that a sequence number belongs to')
    .option('--all', 'leave nothing out: every subscriber, every attempt, and whole bodies')
    .action(async (event: string, options: ExplainOptions) =>
      (await import('../commands/explain.js')).explain(event, options),
    )
}
