// SQS and SNS take attributes alike, and name failed entries alike.
import type { TargetParameters } from '../../../domain/subscriber/parameter-blocks.js'
import type { Answer, InvocationEntry } from '../../../domain/target/invocation.js'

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

/** An entry's id is its place in the batch. */
export const failedById = (
  entries: readonly InvocationEntry[],
  failed: readonly { Id?: string; Code?: string; Message?: string }[] = [],
): Answer['failed'] =>
  failed.map(({ Id, Code, Message }) => ({
    eventId: entries[Number(Id)]?.eventId ?? '',
    reason: `${Code}: ${Message}`,
  }))
