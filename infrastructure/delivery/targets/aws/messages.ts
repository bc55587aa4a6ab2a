// SQS and SNS take attributes alike, and name failed entries alike.
import type { TargetParameters } from '../../../../domain/targets/parameter-blocks.js'
import type { Answer, InvocationEntry } from '../../../../domain/targets/invocation.js'
import { failedInOrder } from './sdk.js'

type Attributes = NonNullable<TargetParameters['SqsParameters']>['MessageAttributes']

export const attributesOf = (attributes: Attributes) =>
  attributes &&
  Object.fromEntries(
    Object.entries(attributes).map(([name, { DataType, StringValue, BinaryValue }]) => [
      name,
      {
        DataType,
        StringValue,
        BinaryValue: BinaryValue === undefined ? undefined : Buffer.from(BinaryValue, 'base64'),
      },
    ]),
  )

interface BatchOutput {
  readonly Successful?: readonly { Id?: string }[]
  readonly Failed?: readonly { Id?: string; Code?: string; Message?: string }[]
}

/** Lists the failed entries of a batch whose entry ids are their indexes. */
export const failedById = (
  entries: readonly InvocationEntry[],
  { Successful = [], Failed = [] }: BatchOutput,
): Answer['failed'] =>
  failedInOrder(
    entries,
    entries.map((_, index) => {
      const isThisEntry = ({ Id }: { Id?: string }) => Id === String(index)
      const failure = Failed.find(isThisEntry)
      return failure
        ? { ErrorCode: failure.Code || 'Failed', ErrorMessage: failure.Message }
        : Successful.find(isThisEntry) && {}
    }),
  )
