import { law, theEvent } from './law.js'

export const batchWithinLimit = law({
  name: 'batch-within-limit',
  statement:
    'No call carries more events than the `MaxBatchSize` in force when it starts, and each split of a batch leaves its events in smaller ones.',
  watch: () => ({
    tried({ sequence, openDelivery, attempt: { batch, splitInto }, term }) {
      if (batch && batch.size > (openDelivery.splitInto ?? Infinity))
        return `sends ${theEvent(sequence)} in a batch of ${batch.size}, after a split into batches of ${openDelivery.splitInto}`
      if (splitInto !== undefined && splitInto >= (batch?.size ?? openDelivery.splitInto ?? Infinity))
        return `splits the batch of ${theEvent(sequence)} into batches of ${splitInto}, which are no smaller`
      const sizeMax = term?.subscriber.batching.MaxBatchSize ?? Infinity
      return batch && batch.size > sizeMax
        ? `sends ${theEvent(sequence)} in a batch of ${batch.size}, where MaxBatchSize was ${sizeMax}`
        : undefined
    },
  }),
})
