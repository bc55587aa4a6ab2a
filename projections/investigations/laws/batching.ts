import { law, theEvent } from './law.js'

export const batchWithinLimit = law({
  name: 'batch-within-limit',
  statement: 'No call carries more events than the `MaxBatchSize` in force when it starts.',
  watch: () => ({
    tried({ sequence, attempt: { batch }, term }) {
      const sizeMax = term?.subscriber.batching.MaxBatchSize ?? Infinity
      return batch && batch.size > sizeMax
        ? `sends ${theEvent(sequence)} in a batch of ${batch.size}, where MaxBatchSize was ${sizeMax}`
        : undefined
    },
  }),
})
