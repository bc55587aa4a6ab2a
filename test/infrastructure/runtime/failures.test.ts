import { expect, onTestFinished, test, vi } from 'vitest'
import { ProcessManager } from '../../../domain/delivery/process-manager.js'
import { openScene } from '../../support/scene.js'

test.each(['draftPrepared', 'callFinished', 'step'])(
  "an invariant that breaks in the process manager's %s is the runtime's failure, and no unhandled rejection",
  async (method) => {
    const scene = await openScene()
    await scene.subscribe()
    await scene.settle()
    const broken = new Error('An invariant is broken')
    const spy = vi.spyOn(ProcessManager.prototype, method).mockImplementationOnce(() => {
      throw broken
    })
    onTestFinished(() => spy.mockRestore())
    await scene.put({})
    expect(await scene.runtime.failure).toBe(broken)
    await expect(scene.close()).rejects.toBe(broken)
  },
)
