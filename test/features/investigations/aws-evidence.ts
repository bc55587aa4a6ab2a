// Evidence in the forms in which AWS gives it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { pagesAfter } from '../../../infrastructure/storage/event-store/reading.js'
import { fromRecord } from '../../../infrastructure/storage/event-store/record-format.js'
import { closeLedger, openLedger } from '../../../infrastructure/storage/open-ledger.js'
import { importInto } from '../../../infrastructure/transfer/import.js'

export const AWS = 'arn:aws:events:eu-west-1:123456789012'
export const SHOP_BUS = `${AWS}:event-bus/shop`
export const BIG_ORDERS = `${AWS}:rule/shop/big-orders`
export const QUEUE = 'arn:aws:sqs:eu-west-1:123456789012:orders'
export const LOG_GROUP = 'arn:aws:logs:eu-west-1:123456789012:log-group:/aws/events/shop'
export const ADA = 'arn:aws:sts::123456789012:assumed-role/deployer/ada'
export const HIDDEN = 'HIDDEN_DUE_TO_SECURITY_REASONS'

/** A time on one day, from its hours, minutes and seconds. */
export const at = (time) => `2026-02-01T${time}Z`

export const trailRecord = (time, eventName, request, more?) => ({
  eventVersion: '1.11',
  userIdentity: { type: 'AssumedRole', arn: ADA, accountId: '123456789012', accessKeyId: 'ASIAPLANTED' },
  eventTime: at(time),
  eventSource: 'events.amazonaws.com',
  eventName,
  awsRegion: 'eu-west-1',
  sourceIPAddress: '192.0.2.44',
  userAgent: 'aws-cli/2',
  requestParameters: request && { eventBusName: 'shop', ...request },
  responseElements: null,
  requestID: `request-${time}`,
  eventID: `${eventName}-${time}`,
  recipientAccountId: '123456789012',
  ...more,
})

export const envelope = (id, detail = '{"total":9007199254740993}') =>
  `{"version":"0","id":"${id}","detail-type":"Placed","source":"shop","account":"123456789012",` +
  `"time":"${at('08:00:00')}","region":"eu-west-1","resources":[],"detail":${detail}}`

export const logLine = (message, time = '10:00:00') => ({
  logStreamName: 'stream',
  timestamp: Date.parse(at('08:00:00')),
  message,
  ingestionTime: Date.parse(at(time)),
  eventId: '3957',
})

export const deadLetter = (MessageId, Body, attributes?) => ({
  MessageId,
  Body,
  Attributes: { SentTimestamp: String(Date.parse(at('11:00:00'))) },
  MessageAttributes: Object.fromEntries(
    Object.entries({
      RULE_ARN: BIG_ORDERS,
      TARGET_ARN: QUEUE,
      ERROR_CODE: 'NO_PERMISSIONS',
      ERROR_MESSAGE: 'Access denied',
      ...attributes,
    }).map(([name, StringValue]) => [name, { StringValue, DataType: 'String' }]),
  ),
})

export const busLog = (event_id, message_type, details?, more?) => ({
  resource_arn: SHOP_BUS,
  message_timestamp_ms: String(Date.parse(at('10:00:00'))),
  event_bus_name: 'shop',
  event_id,
  message_type,
  log_level: 'INFO',
  details,
  ...more,
})

/** Gives a new ledger, and a way to import files into it. Content that is not text or bytes is saved as the CLI would. */
export const startImports = () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-evidence-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const ledger = join(folder, 'ledger')
  const save = (content, index) => {
    const file = join(folder, `${index}.json`)
    writeFileSync(
      file,
      typeof content === 'string' || content instanceof Buffer ? content : JSON.stringify(content, null, 4),
    )
    return file
  }
  const recorded = async () => {
    const opened = await openLedger(ledger)
    return (await collect(pagesAfter(opened.ledger, 0n)).finally(() => closeLedger(opened))).flat().map(fromRecord)
  }
  return { folder, ledger, recorded, add: (contents, bus?) => importInto(ledger, contents.map(save), { bus }) }
}
