import { streams } from '../../domain/streams.js'
import { parseResourceArn } from '../../domain/api/arn.js'
import type { Evidence } from './evidence.js'
import { readStream } from './reading.js'

/** Why a released copy cannot use a connection at that time, if its credentials are those that the bundle left out. */
export const missingSecrets = async (
  evidence: Evidence,
  connectionArn: string,
  atMs: number,
): Promise<string | undefined> => {
  let importedAt: bigint | undefined
  let isReleased = false
  for await (const { event, position, timeMs } of readStream(evidence, streams.custody)) {
    if (event.type === 'LedgerImported') importedAt = position
    isReleased = event.type === 'LedgerReleased' && timeMs <= atMs
  }
  const known = evidence.projections.directory.byId(parseResourceArn(connectionArn).id)
  if (importedAt === undefined || !isReleased || !known) return undefined
  for await (const { event, position, timeMs } of readStream(evidence, known.stream, { from: known.fromRevision })) {
    const givesCredentials = event.type === 'ConnectionCreated' || event.type === 'ConnectionCredentialsReplaced'
    if (givesCredentials && position > importedAt && timeMs <= atMs) return undefined
  }
  return `The secrets of connection ${known.name} were not imported. Unless they were restored, nothing is sent until UpdateConnection gives them again.`
}
