import type { CallOptions } from '../../delivery/targets/services/target-adapter.js'
import { causeOf } from '../../support/errors.js'
import { SourceError } from '../sources.js'

const DEADLINE_MS = 20_000

/** Ten messages of 1 MiB with every character escaped come to less than this, and so does a page of a shard. */
const RESPONSE_BYTES_MAX = 64 * 2 ** 20

const KINDS: readonly (readonly [RegExp, SourceError['kind']])[] = [
  [/^ExpiredIterator/, 'iterator-expired'],
  [/^TrimmedDataAccess/, 'trimmed'],
  [/Throttl|ThroughputExceeded|LimitExceeded/, 'throttled'],
]

/**
 * Makes one call to a source within a deadline. Of a service's error it keeps only the name, because the message may
 * quote a receipt handle or the credentials that signed the request.
 */
export const callSource = async <Output>(
  what: string,
  call: (options: CallOptions) => Promise<Output>,
): Promise<Output> => {
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(), DEADLINE_MS)
  try {
    return await call({ abortSignal: deadline.signal, isWanted: () => true, responseBytesMax: RESPONSE_BYTES_MAX })
  } catch (error) {
    const { name, $metadata } = error as Error & { $metadata?: { httpStatusCode?: number } }
    const status = $metadata?.httpStatusCode
    const unanswered = deadline.signal.aborted ? `no answer within ${DEADLINE_MS / 1000} s` : causeOf(error)
    const cause = status === undefined ? unanswered : `${name.slice(0, 128)}, with status ${status}`
    throw new SourceError(`Error occurs while ${what}: ${cause}.`, KINDS.find(([pattern]) => pattern.test(name))?.[1])
  } finally {
    clearTimeout(timer)
  }
}
