// An event's page, where its journey accounts for all of its time.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { onTestFinished } from 'vitest'
import { rawEntry } from '../../support/scene.js'
import { browserTest as test, openConsole } from './chromium.js'
import { startShop } from './servers.js'

test('a journey tells of a broken connection, the wait that followed, and a redirect', async () => {
  let requests = 0
  const receiver = createServer((_, response) =>
    ++requests === 1 ? response.destroy() : response.writeHead(301, { Location: '/moved?sig=abc' }).end(),
  )
  await once(receiver.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void receiver.close())
  const { endpoint, put, classic } = await startShop()
  const [{ Name }] = (await classic.listApiDestinations({})).ApiDestinations
  await classic.updateApiDestination({ Name, InvocationEndpoint: `http://127.0.0.1:${receiver.address().port}/` })
  const [{ EventId }] = await put(rawEntry({ id: 1, total: 500 }))

  const page = await openConsole(`${endpoint}/console/#/event?id=${EventId}`)
  await page.shows(
    /Attempt 1.*may have acted.*Waited [\d.]+ m?s for the retry.*Attempt 2.*Location ?\/moved\?sig=\*\*\*/,
  )
  await page.shows(/The name tester was not verified/)
})
