// node test/e2e/stored/make-fixture.js NAME: writes the story with this build, as a folder and as a bundle.
// A fixture stands for the ledgers that a release wrote, so one that was released is never made again. Add another.
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { exportLedger, importInto } from '../../../dist/infrastructure/index.js'
import { DEFAULT_SETTINGS } from '../../../dist/infrastructure/settings/settings.js'
import { openFileSecretStore } from '../../../dist/infrastructure/storage/secrets/file-secret-store.js'
import { Harness } from '../../../dist/infrastructure/testing/bus/harness.js'
import { saveLedger } from '../../../dist/infrastructure/testing/simulator/save.js'
import { createVirtualClock } from '../../../dist/infrastructure/testing/fakes/virtual-clock.js'
import { appendImported } from '../../../dist/infrastructure/transfer/loading.js'
import { EMPTY_STREAM } from '../../../dist/projections/ledger/stream-heads.js'
import { tell } from './story.js'

const START_MS = Date.UTC(2026, 11, 1)
const HOME = 'arn:aws:events:eu-west-1:123456789012'
const SEEN_ON_AWS = [
  {
    SubscriberArn: `${HOME}:subscriber/remote/${'s'.repeat(25)}`,
    Name: 'remote',
    EventBusArn: `${HOME}:event-busv2/prod/${'b'.repeat(25)}`,
    InvokeConfiguration: {
      TargetArn: 'arn:aws:sqs:eu-west-1:123456789012:remote',
      RoleArn: 'arn:aws:iam::123456789012:role/deliver',
    },
  },
  {
    Data: { order: 'B-1' },
    SystemMetadata: {
      ContentType: 'application/json',
      'aws:EventId': 'seen-on-aws',
      'aws:IngestionTime': '2026-11-01T09:30:00.412Z',
    },
  },
  {
    eventID: 'call-1',
    eventTime: '2026-11-01T09:00:00Z',
    eventSource: 'events.amazonaws.com',
    eventName: 'PutRule',
    awsRegion: 'eu-west-1',
    recipientAccountId: '123456789012',
    requestParameters: { name: 'on-aws', eventPattern: '{"source":["shop"]}' },
  },
  {
    MessageId: 'message-1',
    Body: JSON.stringify({
      ...{ id: 'dead-on-aws', source: 'shop', 'detail-type': 'Placed', detail: { order: 'B-2' } },
      ...{ account: '123456789012', region: 'eu-west-1', time: '2026-11-01T09:30:00Z' },
    }),
    MessageAttributes: { RULE_ARN: { StringValue: `${HOME}:rule/on-aws` }, ERROR_CODE: { StringValue: 'NO_RESOURCE' } },
  },
]

const fixture = join(import.meta.dirname, 'fixtures', process.argv[2] ?? '')
if (existsSync(fixture)) throw new Error('Give a name that no fixture has.')

const harness = new Harness(createVirtualClock(undefined, START_MS), 1, {})
harness.settings = harness.targets.capturing({ ...DEFAULT_SETTINGS, releaseImported: true, keepUndeliveredDays: 3650 })
// It begins as the import of an empty bundle into a shared store would leave it.
const custody = [
  { type: 'ImportStarted', digest: 'empty' },
  { type: 'LedgerImported', importedMs: START_MS },
]
await appendImported(
  harness.ports.ledger,
  custody.map((event) => ['custody', event]),
  () => EMPTY_STREAM,
  START_MS,
)
await tell(harness)
harness.throwFailure()

mkdirSync(fixture)
const folder = join(fixture, 'folder')
renameSync(await saveLedger(harness.ports.ledger, fixture, 'draft'), folder)
const secrets = await openFileSecretStore(folder, undefined)
for (const ref of await harness.ports.secrets.refs())
  await secrets.put(new Map([[ref, await harness.ports.secrets.get(ref)]]))

const evidence = join(folder, 'evidence.json')
writeFileSync(evidence, JSON.stringify(SEEN_ON_AWS))
await importInto(folder, [evidence])
await exportLedger(folder, join(fixture, 'bundle.jsonl'))
await exportLedger(folder, join(fixture, 'scoped.jsonl'), { subscriber: 'orders/ship' })
for (const name of [
  'evidence.json',
  'projections.db',
  'projections.db-wal',
  'projections.db-shm',
  'ledger.lock',
  'ledger.db-wal',
  'ledger.db-shm',
  '.gitignore',
  'secrets/.gitignore',
])
  rmSync(join(folder, name), { force: true })
