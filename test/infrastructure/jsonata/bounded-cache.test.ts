import { expect, test } from 'vitest'
import { boundedCache } from '../../../infrastructure/jsonata/bounded-cache.js'

test('a full cache forgets what is not being used, and keeps what is', () => {
  const compiled: string[] = []
  const cached = boundedCache(1000, (text) => compiled.push(text))
  cached('cold')
  for (let n = 0; n < 100; n++) {
    cached('hot')
    cached(`passing ${n}`)
  }
  cached('cold')
  expect(compiled.filter((text) => !text.startsWith('passing'))).toEqual(['cold', 'hot', 'cold'])
})
