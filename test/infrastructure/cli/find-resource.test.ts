import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest'
import { find } from '../../../infrastructure/cli/find-resource.js'
import { Provisioner } from '../../../infrastructure/cli/provisioner.js'
import { startServer } from '../../support/server.js'

let server
const arns = {}

beforeAll(async () => {
  server = await startServer({ ledger: 'memory:', port: 0 })
  for (const place of ['us-east-1/orders', 'us-east-1/refunds', 'eu-west-1/orders', 'eu-west-1/audit']) {
    const [region, bus] = place.split('/')
    const provisioner = new Provisioner({ endpoint: server.endpoint, region })
    const target = await provisioner.destination(new URL('https://127.0.0.1/never-called'))
    arns[place] = await provisioner.createSubscriber('web', await provisioner.createBus(bus), target, {})
  }
})
afterAll(() => server.close())
beforeEach(() => {
  vi.stubEnv('AWS_REGION', undefined)
  vi.stubEnv('AWS_DEFAULT_REGION', undefined)
  return () => vi.unstubAllEnvs()
})

const arnOf = async (given, region) => (await find('subscriber', given, { endpoint: server.endpoint, region })).arn

test('a name that two subscribers have is refused with both', async () => {
  await expect(arnOf('web')).rejects.toThrow(
    `\n  orders/web  ${arns['us-east-1/orders']}\n  refunds/web  ${arns['us-east-1/refunds']}`,
  )
})

test('the usual region comes first', async () => {
  expect(await arnOf('orders/web')).toBe(arns['us-east-1/orders'])
  vi.stubEnv('AWS_REGION', 'eu-west-1')
  expect(await arnOf('orders/web')).toBe(arns['eu-west-1/orders'])
  expect(await arnOf('orders/web', 'us-east-1')).toBe(arns['us-east-1/orders'])
})

test('other regions are searched too, unless one is given', async () => {
  expect(await arnOf('audit/web')).toBe(arns['eu-west-1/audit'])
  await expect(arnOf('audit/web', 'us-east-1')).rejects.toThrow("There is no subscriber 'audit/web' in us-east-1")
})

test('a name in two other regions is ambiguous', async () => {
  vi.stubEnv('AWS_REGION', 'ap-south-1')
  await expect(arnOf('orders/web')).rejects.toThrow('more than one subscriber')
})

test('an ARN is found from any region', async () => {
  expect(await arnOf(arns['eu-west-1/orders'], 'us-east-1')).toBe(arns['eu-west-1/orders'])
})
