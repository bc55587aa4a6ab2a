// Preloaded into a server, this adds 5 ms to each sync of the ledger. It cannot reach those that SQLite makes itself.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

const DELAY_MS = 5
const { fdatasync, fdatasyncSync } = fs

fs.fdatasync = (descriptor, done) => fdatasync(descriptor, (error) => setTimeout(done, DELAY_MS, error))
fs.fdatasyncSync = (descriptor) => {
  fdatasyncSync(descriptor)
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, DELAY_MS)
}
syncBuiltinESMExports()
