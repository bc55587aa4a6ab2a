// Restarts a server in place when its projections fail. They are disposable, so a start is enough: it rebuilds what was
// damaged, and otherwise carries on from the last checkpoint.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Log } from '../support/log.js'
import { ProjectionsFailed } from '../storage/tables/table-store.js'

const PAUSE_MS = 500
/** SQLite calls it an I/O error when a quota is reached, or when its shared memory cannot grow. */
const NO_ROOM = /^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_(WRITE|SHMSIZE))$/

/** One run of the server, from a start to a failure or a close. */
interface Run {
  readonly failure: Promise<unknown>
  close(): Promise<void>
}

const lacksRoom = (error: unknown): boolean =>
  error instanceof Error && (('code' in error && NO_ROOM.test(String(error.code))) || lacksRoom(error.cause))

const isRecoverable = (error: unknown): error is Error =>
  lacksRoom(error) || (error instanceof ProjectionsFailed && error.wasDamage)

/** Starts again whenever the projections are damaged or have no room. It fails only for any other cause. */
export const startRecovering = async <R extends Run>(
  start: (previous?: R) => Promise<R>,
  log: Log,
): Promise<Run & { current(): R }> => {
  const report = ({ message }: Error) =>
    log.error({ cause: message }, 'The bus is down, and will start again by itself')
  const closing = new AbortController()
  let run = await start().catch((error: unknown) => {
    if (!(error instanceof ProjectionsFailed && error.wasDamage)) throw error
    report(error)
    return start()
  })
  let isRunning = true
  let restarting: Promise<void> | undefined

  const restart = async (): Promise<void> => {
    isRunning = false
    // Closing may fail to save the projections, for the same reason that the run failed.
    await run.close().catch(() => undefined)
    while (!closing.signal.aborted) {
      try {
        run = await start(run)
        isRunning = true
        return log.warn({}, 'The bus has started again')
      } catch (error) {
        if (!isRecoverable(error)) throw error
        await sleep(PAUSE_MS, undefined, closing).catch(() => undefined)
      }
    }
  }

  const failure = new Promise((resolve) => {
    const watch = async (): Promise<void> => {
      const cause = await run.failure
      if (closing.signal.aborted || !isRecoverable(cause)) return resolve(cause)
      report(cause)
      await (restarting = restart())
      if (isRunning) watch().catch(resolve)
    }
    watch().catch(resolve)
  })

  return {
    current: () => run,
    failure,
    async close() {
      closing.abort()
      await restarting?.catch(() => undefined)
      if (isRunning) await run.close()
    },
  }
}
