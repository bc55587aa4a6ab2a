import { Pipes } from '@aws-sdk/client-pipes'
import { SQS } from '@aws-sdk/client-sqs'
import { createBus, RoleArn } from '../rig/bus.js'
import { defer } from '../rig/cleanup.js'
import { order } from '../rig/events.js'
import { forEachOf } from '../rig/load.js'
import { startScript } from '../rig/processes.js'
import { atLeast, rateRow } from '../rig/rows.js'
import { ACCOUNT, serve } from '../rig/server.js'
import { startSink } from '../rig/sink.js'
import { nowMs } from '../rig/timing.js'
import { until } from '../rig/trial.js'
import { cpuUsOf } from '../rig/usage.js'

const configOf = (endpoint) => ({
  endpoint,
  region: 'us-east-1',
  credentials: { accessKeyId: 'bench', secretAccessKey: 'bench' },
})

/** Times how long a consumer takes to empty a full queue, after it has emptied a smaller one to warm up. */
const trial = (count, startConsumer) => async () => {
  const { greeting: endpoint } = await startScript(new URL('../rig/queue-script.js', import.meta.url), {})
  const config = { ...configOf(endpoint), useQueueUrlAsEndpoint: false }
  const sqs = new SQS(config)
  defer(() => sqs.destroy())
  const sink = await startSink()
  const { pid, consume } = await startConsumer(config, sink.origin)

  const run = async (QueueName, batches) => {
    const { QueueUrl } = await sqs.createQueue({ QueueName })
    let seq = 0
    const entryOf = (_, index) => ({ Id: String(index), MessageBody: JSON.stringify(order(seq++)) })
    await forEachOf(batches, () => sqs.sendMessageBatch({ QueueUrl, Entries: Array.from({ length: 10 }, entryOf) }))
    const isEmpty = async () => {
      const { Attributes } = await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] })
      return Attributes.ApproximateNumberOfMessages === '0' && Attributes.ApproximateNumberOfMessagesNotVisible === '0'
    }
    const [startMs, cpuBeforeUs] = [nowMs(), cpuUsOf([pid])]
    await sink.receive({ count: seq, from: 0 }, () => consume(QueueName, QueueUrl))
    await until(isEmpty, 'Messages were delivered and not deleted')
    return { rate: (1000 * seq) / (nowMs() - startMs), cpuUs: (cpuUsOf([pid]) - cpuBeforeUs) / seq }
  }
  await run('warm-up', Math.ceil(count / 40))
  return run('orders', Math.ceil(count / 10))
}

export async function* pipes(sitting) {
  const count = sitting.sized(20_000)
  const [bare, pipe] = await sitting.alternate([
    trial(count, async (config, origin) => {
      const { pid, ask } = await startScript(new URL('../rig/bare-pipe-script.js', import.meta.url), { config, origin })
      return { pid, consume: (_, url) => ask(url) }
    }),
    trial(count, async ({ endpoint }, origin) => {
      const server = await serve(sitting, { settings: { endpoints: { sqs: endpoint } } })
      const Target = await (await createBus(server)).destination(`${origin}/0`)
      const client = new Pipes(configOf(server.endpoint))
      defer(() => client.destroy())
      const request = { RoleArn, Target, TargetParameters: { InputTemplate: '{"order":<$.body>}' } }
      const consume = (Name) =>
        client.createPipe({ ...request, Name, Source: `arn:aws:sqs:us-east-1:${ACCOUNT}:${Name}` })
      return { pid: server.pid, consume }
    }),
  ])
  yield rateRow('A bare loop of receive, POST and delete', bare, undefined, 'messages/s')
  yield rateRow(
    'From SQS to an API destination',
    pipe,
    atLeast(0.8, { name: 'the bare loop', figure: bare.rate }),
    'messages/s',
  )
}
