import type pg from 'pg'

/** Cuts the connection, which fails the work, once nothing has arrived on it for that long. */
export const unlessSilent = async <A>({ connection }: pg.Client, patienceMs: number, work: Promise<A>): Promise<A> => {
  const bytesRead = () => ('bytesRead' in connection.stream ? connection.stream.bytesRead : 0)
  let heard = bytesRead()
  let verdict: NodeJS.Immediate | undefined
  const judge = () => {
    if (bytesRead() === heard) connection.stream.destroy(new Error(`no answer in ${Math.round(patienceMs / 1000)} s`))
    heard = bytesRead()
  }
  // If it was this process that stalled, the answer is waiting, and is read between the timer and the immediate.
  const timer = setInterval(() => (verdict = setImmediate(judge)), patienceMs)
  try {
    return await work
  } finally {
    clearInterval(timer)
    clearImmediate(verdict)
  }
}
