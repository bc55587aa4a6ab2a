// A record that a pipe reads becomes a bus event in the pipe's log. Its payload is the record as filters see it: with
// its contents parsed, and without the fields that the poller adds. So matching and investigating need to know nothing
// of pipes. `receivedRecordOf` makes the record as AWS sends it out of that again. Both work on text, so that a
// message's body comes out exactly as it went in.
import { parseArn } from '../aws/arn.js'
import type { BusEvent } from '../publishing/bus-event.js'
import { JSON_CONTENT } from '../publishing/events.js'
import type { Submission } from '../publishing/submission.js'
import { readDocument, readJson } from '../support/json/document.js'
import { writtenMembersOf } from '../support/json/members.js'
import { MASK } from '../targets/http/mask.js'

/** The types of source, by the service in their ARNs. `contents` and `id` name members of a record. */
// prettier-ignore
export const SOURCES = {
  sqs:      { label: 'SQS',      resource: /^[^:/]+$/,                 block: 'SqsQueueParameters',       contents: 'body',     id: 'messageId' },
  kinesis:  { label: 'Kinesis',  resource: /^stream\/[^:/]+$/,         block: 'KinesisStreamParameters',  contents: 'data',     id: 'eventID' },
  dynamodb: { label: 'DynamoDB', resource: /^table\/[^/]+\/stream\/./, block: 'DynamoDBStreamParameters', contents: 'dynamodb', id: 'eventID' },
} as const

export const CONTENTS_MEMBERS: readonly string[] = Object.values(SOURCES).map(({ contents }) => contents)

export type SourceType = keyof typeof SOURCES

export const sourceTypeOf = (arn: string): SourceType | undefined => {
  const { service, resource } = parseArn(arn)
  const type = (Object.keys(SOURCES) as SourceType[]).find((each) => each === service)
  return type && SOURCES[type].resource.test(resource) ? type : undefined
}

/** A message as it is received from a queue. */
export interface QueueMessage {
  readonly messageId: string
  readonly receiptHandle: string
  readonly body: string
  readonly attributes: Readonly<Record<string, string>>
  /** Each attribute's members are in lower camel case, and its bytes in Base64. */
  readonly messageAttributes: Readonly<Record<string, object>>
  readonly md5OfBody: string
  readonly md5OfMessageAttributes?: string
}

/** A record as it is read from a shard. */
export type StreamRecord = {
  readonly sequenceNumber: string
  readonly arrivedMs: number
  /** Records with the same key keep their order. For DynamoDB it is the item's key, as JSON. */
  readonly partitionKey: string
} & (
  | { readonly data: Uint8Array }
  /** A DynamoDB record as GetRecords sends it. */
  | { readonly change: { readonly eventID: string } }
)

/** Joins two JSON objects, neither of which is empty. */
const joined = (first: string, second: string): string => `${first.slice(0, -1)},${second.slice(1)}`

/** The contents come last, and the receipt handle is left out, because whoever has it can delete the message. */
export const submitMessage = ({ body, ...message }: QueueMessage, isFifo: boolean): Submission => {
  const { messageId: id, attributes } = message
  const isParsed = readDocument(body) ? true : undefined
  const rest = JSON.stringify({ ...message, receiptHandle: MASK })
  const arrivedMs = Number(attributes.SentTimestamp) || undefined
  const receiveCount = Number(attributes.ApproximateReceiveCount) || undefined
  return {
    entry: {
      contentType: JSON_CONTENT,
      groupId: isFifo ? attributes.MessageGroupId : undefined,
      sourceRecord: { id, arrivedMs, receiveCount, isParsed },
    },
    payload: Buffer.from(joined(rest, `{"body":${isParsed ? body : JSON.stringify(body)}}`)),
    document: undefined,
  }
}

/** `groupId` names the part of the shard within which order is kept. */
export const submitStreamRecord = (record: StreamRecord, shardId: string, groupId: string): Submission => {
  const { sequenceNumber, arrivedMs, partitionKey } = record
  const submit = (id: string, text: string, isParsed?: true): Submission => ({
    entry: { contentType: JSON_CONTENT, groupId, sourceRecord: { id, shardId, sequenceNumber, arrivedMs, isParsed } },
    payload: Buffer.from(text),
    document: undefined,
  })
  if ('change' in record) return submit(record.change.eventID, JSON.stringify(record.change))
  const json = readJson(record.data)?.text
  const approximateArrivalTimestamp = arrivedMs / 1000
  const rest = JSON.stringify({
    kinesisSchemaVersion: '1.0',
    partitionKey,
    sequenceNumber,
    approximateArrivalTimestamp,
  })
  const data = json ?? `"${Buffer.from(record.data).toString('base64')}"`
  return submit(`${shardId}:${sequenceNumber}`, joined(rest, `{"data":${data}}`), json === undefined ? undefined : true)
}

/** A record on its way to an enrichment or a target. */
export interface PipeRecord {
  /** The `messageId` or `eventID` of the source's record. An enrichment's output may have lost it. */
  readonly id: string | undefined
  /** What is sent if there is no template. */
  readonly payload: Uint8Array
  /** The record as JSON. Text that is not JSON is a string here. */
  readonly json: string
  /** The same with its contents parsed, which is what paths select from. */
  readonly parsedJson: string
}

export interface RecordOrigin {
  readonly sourceArn: string
  readonly roleArn: string
}

/** The fields that are added to some records after the filters have seen them. */
// prettier-ignore
export const ADDED_FIELDS = ['awsRegion', 'eventSource', 'eventSourceARN', 'eventVersion', 'eventID', 'eventName', 'invokeIdentityArn']

const addedFieldsOf = ({ sourceArn: eventSourceARN, roleArn }: RecordOrigin, eventID: string): object => {
  const { service, region: awsRegion } = parseArn(eventSourceARN)
  if (service === 'dynamodb') return { eventSourceARN }
  const common = { eventSource: `aws:${service}`, eventSourceARN, awsRegion }
  if (service === 'sqs') return common
  return { eventVersion: '1.0', eventID, eventName: 'aws:kinesis:record', invokeIdentityArn: roleArn, ...common }
}

/** Turns the parsed contents, which are the last member, back into the string that the source had. */
const unparsed = (json: string): string => {
  const { key, text } = writtenMembersOf(json).at(-1)!
  const contents = text.slice(text.indexOf(':') + 1)
  const value = key === 'body' ? JSON.stringify(contents) : `"${Buffer.from(contents).toString('base64')}"`
  return `${json.slice(0, -contents.length - 1)}${value}}`
}

/** Makes the record that a bus event of a pipe's log stands for. Without `receiptHandle`, a message has a mask for one. */
export const receivedRecordOf = (
  { entry, payload }: BusEvent,
  origin: RecordOrigin,
  receiptHandle?: string,
): PipeRecord => {
  const { id, isParsed } = entry.sourceRecord!
  let stored = Buffer.from(payload.buffer, payload.byteOffset, payload.length).toString()
  if (receiptHandle !== undefined)
    stored = stored.replace(`"receiptHandle":"${MASK}"`, () => `"receiptHandle":${JSON.stringify(receiptHandle)}`)
  const added = JSON.stringify(addedFieldsOf(origin, id))
  const json = joined(isParsed ? unparsed(stored) : stored, added)
  return { id, payload: Buffer.from(json), json, parsedJson: joined(stored, added) }
}

/** Makes a record of one JSON value from an enrichment. If that is still a record of the source, its contents are parsed. */
export const enrichedRecordOf = (json: string, type: SourceType): PipeRecord => {
  const members = json[0] === '{' ? writtenMembersOf(json) : []
  const textOf = (name: string): string | undefined => {
    const value = members.findLast(({ key }) => key === name)?.value
    return value?.[0] === '"' ? (JSON.parse(value) as string) : undefined
  }
  const { id, contents } = SOURCES[type]
  const text = textOf('eventSource') === `aws:${type}` ? textOf(contents) : undefined
  const parsed =
    text === undefined ? undefined : type === 'sqs' ? readDocument(text) : readJson(Buffer.from(text, 'base64'))
  const parsedJson = parsed
    ? `{${members.map((member) => (member.key === contents ? `"${contents}":${parsed.text}` : member.text)).join(',')}}`
    : json
  return { id: textOf(id), payload: Buffer.from(json), json, parsedJson }
}
