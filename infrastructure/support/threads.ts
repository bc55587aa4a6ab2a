import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'

/**
 * package.json maps the name to a built file, which is the only kind that a thread can load. The flags of a program that
 * embeds us, such as --input-type, are not meant for that file.
 */
export const startThread = (name: `#${string}`, workerData: unknown): Worker =>
  new Worker(createRequire(import.meta.url).resolve(name), { workerData, execArgv: [] })

/** The blobs' buffers that can be handed over. A small blob is part of a pool that others use, so it is copied instead. */
export const transferable = (blobs: readonly Uint8Array[]): ArrayBuffer[] =>
  blobs.flatMap(({ buffer, length }) => (buffer.byteLength === length && length > 0 ? [buffer as ArrayBuffer] : []))
