// Runs commands in this process, against a bus on the virtual clock.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { vi } from 'vitest'
import { createClient } from '../../../infrastructure/cli/client.js'
import { createProgram } from '../../../infrastructure/cli/program.js'
import { scratchFolder } from '../../e2e/processes.js'
import { numbers, startScene } from '../../support/scene.js'

/** The scene's transport answers every request, so nothing is sent to this host. */
export const HOOK = 'https://partner.test/events'

export const startCommands = async (options = {}) => {
  const scene = await startScene(options)
  const folder = scratchFolder()

  const ledgerbus = async (...words) => {
    const printed = { stdout: '', stderr: '' }
    const spies = Object.keys(printed).map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text) => Boolean((printed[name] += text))),
    )
    try {
      await createProgram().parseAsync([...words, '--endpoint', scene.endpoint], { from: 'user' })
      return printed
    } finally {
      for (const spy of spies) spy.mockRestore()
    }
  }

  return Object.assign(scene, {
    ledgerbus,
    json: async (...words) => JSON.parse((await ledgerbus(...words, '--json')).stdout),
    call: createClient(scene.endpoint, 'us-east-1'),

    /** A file of that many events, which are numbered. */
    lines(count) {
      const file = join(folder, `${count}.jsonl`)
      writeFileSync(
        file,
        numbers(count)
          .map((n) => `{"n":${n}}\n`)
          .join(''),
      )
      return file
    },
  })
}
