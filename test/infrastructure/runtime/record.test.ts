import { expect, onTestFinished, test, vi } from 'vitest'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { CommandHandler } from '../../../infrastructure/runtime/command-handler.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'

test.each([streams.server, streams.declarations, streams.importState])(
  'a start that keeps losing the race for the %s stream fails, rather than go on unrecorded',
  async (lost) => {
    const { transact } = CommandHandler.prototype
    const spy = vi.spyOn(CommandHandler.prototype, 'transact').mockImplementation(function (
      this: CommandHandler,
      stream,
      ...rest
    ) {
      return stream === lost
        ? Promise.resolve(refuse('ConcurrentModification', 'Others got in first'))
        : transact.call(this, stream, ...rest)
    })
    onTestFinished(() => spy.mockRestore())
    const started = createTestBus({ releaseImported: true, resources: { buses: [{ Name: 'orders' }] } })
    await expect(started).rejects.toThrow('Others got in first')
  },
)
