// One thing is timed at a time, so one stack holds all that has been started.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const undoings = []

let unwinding

/** One at a time: a signal fails the work, whose own unwinding would otherwise be cut short by the exit. */
const unwindTo = (depth) =>
  (unwinding = Promise.allSettled([unwinding]).then(async () => {
    while (undoings.length > depth) await undoings.pop()()
  }))

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => unwindTo(0).finally(() => process.exit(1)))

export const defer = (undo) => void undoings.push(undo)

/** Afterwards undoes all that the work deferred, the last first. */
export const scoped = async (work) => {
  const depth = undoings.length
  try {
    return await work()
  } finally {
    await unwindTo(depth)
  }
}

export const scratchFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-bench-'))
  defer(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}
