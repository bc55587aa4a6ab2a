// The guard as a function of what a stubbed resolver answers. Nothing here opens a socket.
import { isIP } from 'node:net'
import { expect, test } from 'vitest'
import {
  Forbidden,
  guardedHosts,
  guardedLookup,
} from '../../../../infrastructure/delivery/targets/http/guarded-connector.js'

const PUBLIC = '93.184.216.34'

/** Each look-up takes the next of the answers, and gives what the socket would be handed. */
const lookingUp = (allowLocalTargets, ...answers) => {
  const resolve = async () => answers.shift().map((address) => ({ address, family: isIP(address) }))
  const lookup = guardedLookup({ resolve, allowLocalTargets })
  return (all = true) => new Promise((done) => lookup('hook.test', { all }, (error, found) => done(error ?? found)))
}

test('of a mixed answer the socket is handed only what is public, whether it asks for one address or all', async () => {
  const mixed = ['169.254.169.254', '10.0.0.1', PUBLIC, '::1']
  const next = lookingUp(false, mixed, mixed)
  expect([await next(), await next(false)]).toEqual([[{ address: PUBLIC, family: 4 }], PUBLIC])
})

test('a name that was public is checked again each time', async () => {
  const next = lookingUp(false, [PUBLIC], ['127.0.0.1'])
  expect([await next(false), await next(false)]).toEqual([PUBLIC, expect.any(Forbidden)])
})

test('allowing local targets opens private addresses, but no metadata service', async () => {
  const next = lookingUp(true, ['10.0.0.1'], ['169.254.169.254', '::ffff:a9fe:a9fe'], [])
  expect([await next(false), await next(), await next()]).toEqual([
    '10.0.0.1',
    expect.any(Forbidden),
    expect.any(Forbidden),
  ])
})

const PUBLIC_V6 = '2606:2800:220:1::1'

test.each([
  [false, 'https:', [PUBLIC_V6, '10.0.0.1', PUBLIC], [PUBLIC, PUBLIC_V6]],
  [false, 'https:', ['10.0.0.1'], expect.any(Forbidden)],
  [false, 'https:', undefined, expect.objectContaining({ message: expect.stringContaining('--allow-local-targets') })],
  [true, 'http:', ['169.254.169.254', '10.0.0.1'], ['10.0.0.1']],
  [true, 'http:', undefined, expect.any(Error)],
  [true, 'https:', ['169.254.169.254'], expect.any(Forbidden)],
  [true, 'https:', ['10.0.0.1'], ['hook.test']],
  [true, 'https:', undefined, ['hook.test']],
])('what a proxy is asked for with local targets %s, %s and %j', async (allowLocalTargets, protocol, found, asked) => {
  const resolve = async () => {
    if (!found) throw new Error('ENOTFOUND')
    return found.map((address) => ({ address, family: isIP(address) }))
  }
  const hosts = guardedHosts({ resolve, allowLocalTargets })({ protocol, hostname: 'hook.test', port: '' })
  expect(await hosts.catch((error) => error)).toEqual(asked)
})
