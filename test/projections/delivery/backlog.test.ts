import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createBacklog } from '../../../projections/delivery/backlog.js'

const group = fc.constantFrom('a', 'é')
const steps = fc.array(fc.oneof(fc.record({ group, isHistory: fc.boolean() }), fc.record({ group, ends: fc.nat() })), {
  maxLength: 40,
  size: 'max',
})

test('each group keeps a replay in front of live events, whichever deliveries end, and offers only its head', () => {
  fc.assert(
    fc.property(steps, (steps) => {
      const tables = createMemoryTables()
      const backlog = createBacklog(tables, 's')
      const lines = { a: [] as number[], é: [] as number[] }
      steps.forEach((step, index) => {
        const line = lines[step.group]
        if ('isHistory' in step) {
          const sequence = step.isHistory ? index : 1000 + index
          const match = {
            subscriberId: 's',
            filterVersion: 1,
            ingestedMs: 0,
            sequences: [sequence],
            groups: [step.group],
          }
          backlog.open(match, step.isHistory)
          line.push(sequence)
          line.sort((a, b) => a - b)
        } else if (line.length > 0) backlog.end(line.splice(step.ends % line.length, 1)[0], 0)

        const heads = backlog.ready(Infinity, 10)
        expect(heads).toHaveLength(Object.values(lines).filter(({ length }) => length > 0).length)
        const walked = []
        for (let each = heads.find(({ group }) => group === step.group); each; each = backlog.behind(each))
          walked.push(each.sequence)
        expect(walked).toEqual(line)
        if (line.length > 1) expect(backlog.find(line.at(-1)!)?.behindSequence).toBe(line[0])
      })
      for (const sequence of Object.values(lines).flat()) backlog.end(sequence, 0)
      expect(tables.dump()).toEqual({})
    }),
  )
})
