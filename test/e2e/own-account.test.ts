import { expect, onTestFinished, test } from 'vitest'
import { startTestBus } from '../support/test-bus.js'
import { run } from './processes.js'

test('commands act in the account of the setting or of their key id, and list tells the two apart', async () => {
  const bus = await startTestBus({ settings: { account: '111111111111' } })
  onTestFinished(() => bus.close())
  const command = (words, env = {}) => run([...words, '--endpoint', bus.endpoint], { env })
  const subscribe = ['subscribe', 'orders', 'https://partner.test/hook', '--name', 'ship']
  await command(subscribe)
  await command(subscribe, { AWS_ACCESS_KEY_ID: '222222222222' })
  const { stdout } = await command(['list'])
  expect(stdout.match(/(?<=orders\/ship +)\d{12}/g).sort()).toEqual(['111111111111', '222222222222'])
})
