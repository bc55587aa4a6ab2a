// Evidence from a bus on AWS, appended as an import leaves it.
import { streams } from '../../../domain/event-sourcing/streams.js'

const [busId, id] = ['b'.repeat(25), 's'.repeat(25)]
const busArn = `arn:aws:events:eu-west-1:111122223333:event-busv2/prod/${busId}`

/** Makes the bus `prod` and its subscriber `remote`. Each event is `[ingestedMs, data]`, and the nth has the id `aws-n`. */
export const importFromAws = async (scene, events, configuration = {}) => {
  const append = (stream, ...right) =>
    scene.runtime.context.transact(stream, { cause: 'Import' }, () => ({ _tag: 'Right', right }))
  const entries = events.map(([ingestedMs], n) => ({
    id: `aws-${n}`,
    contentType: 'application/json',
    seen: { ingestedMs, systemMetadata: { 'aws:EventId': `aws-${n}`, 'aws:SequenceNumber': `1${'7'.repeat(18)}${n}` } },
  }))
  const payloads = events.map(([, data]) => Buffer.from(JSON.stringify(data)))
  await append(
    streams.captured(busId),
    { type: 'BusObserved', arn: busArn },
    { type: 'BusEventsCaptured', account: '111122223333', entries, payloads },
  )
  const described = {
    type: 'SubscriberCreated',
    id,
    arn: `arn:aws:events:eu-west-1:111122223333:subscriber/remote/${id}`,
    name: 'remote',
    busId,
    busArn,
    targetArn: 'arn:aws:sqs:eu-west-1:111122223333:jobs.fifo',
    ordering: 'UNORDERED',
    state: 'RUNNING',
    provisioning: false,
    roleArn: 'arn:aws:iam::111122223333:role/deliver',
    parameters: {},
    filters: [],
    transformer: { Type: 'RAW' },
    retryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 300, RetryStrategy: 'ALL' },
    batching: { MaxBatchSize: 10, MaxBatchWindowInSeconds: 0 },
    tags: {},
    ...configuration,
  }
  await append(streams.observed(id), { type: 'SubscriberObserved', described, revoked: false })
  return described
}
