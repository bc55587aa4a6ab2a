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
const onNextTurn = (action: () => void): void => {
  channel ??= open()
  if (waiting.push(action) === 1) channel.port1.ref()
  channel.port2.postMessage(undefined)
}

/** Gives each action a turn, and whoever waits for quiet one once no action is left. Waiting costs no turns. */
export const createTurnQueue = () => {
  const actions: (() => void)[] = []
  const listeners: (() => void)[] = []
  const takeTurn = () => (actions.shift() ?? listeners.shift())?.()
  const join = (queue: (() => void)[]) => (action: () => void) => {
    queue.push(action)
    onNextTurn(takeTurn)
  }
  return { soon: join(actions), quiet: () => new Promise<void>(join(listeners)) }
}
