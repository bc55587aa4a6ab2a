import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'

/**
 * Starts a worker thread. package.json maps the name to a built file, because a thread cannot load TypeScript. The
 * flags of a program that embeds ledgerbus, such as --input-type, are not passed on.
 */
export const startThread = (name: `#${string}`, workerData: unknown): Worker =>
  new Worker(createRequire(import.meta.url).resolve(name), { workerData, execArgv: [] })

/** Returns the buffers that can be transferred to a thread. A small blob shares a pool, so it must be copied. */
export const transferable = (blobs: readonly Uint8Array[]): ArrayBuffer[] =>
  blobs.flatMap(({ buffer, length }) => (buffer.byteLength === length && length > 0 ? [buffer as ArrayBuffer] : []))
