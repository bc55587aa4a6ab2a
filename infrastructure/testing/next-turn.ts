import { MessageChannel } from 'node:worker_threads'

// A message, because a test runner's fake timers replace `setImmediate` and `process.nextTick`.
const waiting: (() => void)[] = []
let channel: MessageChannel | undefined

const open = (): MessageChannel => {
  const opened = new MessageChannel()
  opened.port1.on('message', () => {
    const action = waiting.shift()
    if (waiting.length === 0) opened.port1.unref()
    action?.()
  })
  return opened
}

/** Runs `action` once every promise that can settle has done so. */
export const onNextTurn = (action: () => void): void => {
  channel ??= open()
  if (waiting.push(action) === 1) channel.port1.ref()
  channel.port2.postMessage(undefined)
}

export const nextTurn = (): Promise<void> => new Promise(onNextTurn)
