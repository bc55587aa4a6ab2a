// Tracks whether the server is answering. Every request reports here, so no view has to check for itself.
import { useEffect, useState } from 'preact/hooks'

/** Long work reports its progress ten times a second, so this much silence is not just a slow query. */
export const SILENCE_MS = 3000

export interface Connection {
  /** A request has been waiting for the next part of its response for `SILENCE_MS`. */
  readonly isSilent: boolean
  /** The live views on the page show what the server has now. */
  readonly isLive: boolean
}

type Problem = 'silent request' | 'failed live view'

const problems = new Set<{ readonly kind: Problem }>()
const changes = new EventTarget()

/** Counts the problem until the function that it returns is called. */
export const report = (kind: Problem): (() => void) => {
  const problem = { kind }
  problems.add(problem)
  changes.dispatchEvent(new Event('change'))
  return () => void (problems.delete(problem) && changes.dispatchEvent(new Event('change')))
}

/**
 * Waits for something from the server, and reports a long silence. It does not give up: a write may yet be carried
 * out, and a server that was only busy will still answer.
 */
export const fromServer = async <Value>(expected: Promise<Value>): Promise<Value> => {
  let withdraw: (() => void) | undefined
  const timer = setTimeout(() => (withdraw = report('silent request')), SILENCE_MS)
  try {
    return await expected
  } catch (cause) {
    throw new Error(`The server at ${location.host} does not answer. Check that it is still running.`, { cause })
  } finally {
    clearTimeout(timer)
    withdraw?.()
  }
}

const current = (): Connection => ({
  isSilent: [...problems].some(({ kind }) => kind === 'silent request'),
  isLive: problems.size === 0,
})

export const useConnection = (): Connection => {
  const [connection, setConnection] = useState(current)
  useEffect(() => {
    const follow = () => setConnection(current())
    changes.addEventListener('change', follow)
    follow()
    return () => changes.removeEventListener('change', follow)
  }, [])
  return connection
}
