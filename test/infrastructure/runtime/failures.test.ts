import { expect, onTestFinished, test, vi } from 'vitest'
import { ProcessManager } from '../../../domain/delivery/process-manager.js'
import { openScene } from '../../support/scene.js'

test.each(['prepared', 'callFinished', 'step'])(
  "an invariant that breaks in the process manager's %s is the runtime's failure, and no unhandled rejection",
  async (name) => {
    const scene = await openScene()
    await scene.subscribe()
    await scene.settle()
    const broken = new Error('An invariant is broken')
    const method = name === 'step' ? 'step' : 'handle'
    const original = ProcessManager.prototype[method]
    const spy = vi.spyOn(ProcessManager.prototype, method).mockImplementation(function (input) {
      if (method === 'handle' && input.type !== name) return original.call(this, input)
      spy.mockRestore()
      throw broken
    })
    onTestFinished(() => spy.mockRestore())
    await scene.put({})
    expect(await scene.runtime.failure).toBe(broken)
    await expect(scene.close()).rejects.toBe(broken)
  },
)
