import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { readIn } from './sources.js'

// The samples are AWS's, so they are kept outside the repository.
const folder = join(import.meta.dirname, '../../../../shared/conformance/templates')
const samples = existsSync(folder)
  ? readdirSync(folder, { recursive: true }).filter((name) => /\.ya?ml$/.test(name))
  : []

describe.skipIf(samples.length === 0)("AWS's sample templates", () => {
  test.each(samples)('%s loads, once it has the parameters that it asks for', async (name) => {
    const asked = readIn(folder, [name]).errors.map((error) => /--parameter (\w+)=VALUE/.exec(error)?.[1])
    expect(asked).not.toContain(undefined)
    const parameters = Object.fromEntries(asked.map((key) => [key, 'given']))
    const { resources, skipped, warnings } = readIn(folder, [name], { parameters })
    expect(resources.length + skipped.length).toBeGreaterThan(0)
    expect(warnings.filter((warning) => warning.includes(' is unknown ('))).toEqual([])

    const bus = await createTestBus({ templates: [join(folder, name)], parameters })
    onTestFinished(() => bus.close())
    for (const each of resources.filter(({ isImplied }) => !isImplied))
      expect(bus.arn(each.origin.logicalId)).toContain(each.name)
  })
})
