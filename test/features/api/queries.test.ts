import { expect, test } from 'vitest'
import { startScene } from '../../support/scene.js'

test.each([
  ['', { subscriber: 'billing', dry_run: true }, 'dry_run is unknown (did you mean dryRun?)'],
  ['?dryRun=true', { subscriber: 'billing' }, 'not in both'],
  ['?subscriber=billing&dryRun=true&dryRun=false', undefined, 'given twice'],
])('a request that could be misread is refused, and sends nothing: %j %j', async (query, request, message) => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'billing' })
  scene.answer = () => 400
  await scene.publish(1)
  const response = await fetch(`${scene.endpoint}/api/redrive${query}`, {
    method: 'POST',
    body: JSON.stringify(request),
  })
  await scene.settle()
  expect([response.status, await response.text(), scene.requests.length]).toEqual([
    400,
    expect.stringContaining(message),
    1,
  ])
})
