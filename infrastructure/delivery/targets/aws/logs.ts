import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs'
import { randomUUID } from 'node:crypto'
import { logGroupNameOf, logTimeMsOf } from '../../../../domain/targets/log-event.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { answered, clientConfig, textOf, type ServiceConfig } from './sdk.js'

const ignoring = (name: string) => (error: unknown) => {
  if ((error as Error).name !== name) throw error
}

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new CloudWatchLogs(clientConfig(config))
  const defaultStream = randomUUID()
  /** The stream that was last created in each group. It may since have been deleted. */
  const created = new Map<string, string>()

  return async ({ targetArn, entries }, callOptions) => {
    const logGroupName = logGroupNameOf(targetArn)
    const logStreamName = entries[0]?.parameters.CloudWatchLogsParameters?.LogStreamName ?? defaultStream
    // The service takes a batch only in the order of its times.
    const sorted = entries
      .map(({ eventId, payload, parameters }) => {
        const { Timestamp } = parameters.CloudWatchLogsParameters ?? {}
        return { eventId, message: textOf(payload), timestamp: Timestamp ? logTimeMsOf(Timestamp) : Date.now() }
      })
      .sort((a, b) => a.timestamp - b.timestamp)
    const logEvents = sorted.map(({ message, timestamp }) => ({ message, timestamp }))

    const put = () => client.putLogEvents({ logGroupName, logStreamName, logEvents }, callOptions)
    const createAndPut = async () => {
      const creation = client.createLogStream({ logGroupName, logStreamName }, callOptions)
      await creation.catch(ignoring('ResourceAlreadyExistsException'))
      created.set(logGroupName, logStreamName)
      return put()
    }
    const isCreated = created.get(logGroupName) === logStreamName
    const output = (isCreated && (await put().catch(ignoring('ResourceNotFoundException')))) || (await createAndPut())

    // The service answers 200 even when it leaves out log events for their times. Its end indexes are exclusive.
    const rejected = output.rejectedLogEventsInfo ?? {}
    const from = Math.max(rejected.tooOldLogEventEndIndex ?? 0, rejected.expiredLogEventEndIndex ?? 0)
    const below = rejected.tooNewLogEventStartIndex ?? Infinity
    const failed = sorted
      .filter((_, index) => index < from || index >= below)
      .map(({ eventId }) => ({ eventId, reason: 'InvalidTimestamp: The log group takes no event of that time' }))
    return { ...answered(output), failed }
  }
}
