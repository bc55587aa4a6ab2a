import assert from 'node:assert/strict'
import { createHmac } from 'node:crypto'
import { Pool } from 'undici'
import { RoleArn } from '../rig/bus.js'
import { defer } from '../rig/cleanup.js'
import { flatOut } from '../rig/load.js'
import { rateRow } from '../rig/rows.js'
import { command } from '../rig/server.js'
import { openShop, trialOf } from '../rig/shop.js'

const HmacAuthConfiguration = {
  Algorithm: 'SHA256',
  Encoding: 'HEX',
  SignedMessageComposition: 'BODY',
  SignatureHttpHeader: 'x-signature',
}

export async function* webhooks(sitting) {
  const shop = await openShop(sitting)
  const { endpoint } = shop.server
  const call = async (operation, request) =>
    JSON.parse(await command(sitting, 'call', operation, JSON.stringify(request), '--json', '--endpoint', endpoint))
  const { EventSourceArn, EventSourceDetails } = await call('CreateEventSource', {
    Name: 'provider',
    EventBusArn: shop.bus.EventBusArn,
    Configuration: { WebhookEventsConfiguration: { RoleArn, AuthConfiguration: { HmacAuthConfiguration } } },
  })
  const { Credential } = await call('RevealWebhookCredential', { EventSourceArn })

  const [pool, path] = [new Pool(endpoint), new URL(EventSourceDetails.WebhookDetails.WebhookUrl).pathname]
  defer(() => pool.destroy())
  const put = async (_server, _bus, [event]) => {
    const body = JSON.stringify(event)
    const headers = { 'x-signature': createHmac('sha256', Credential.HmacSecretValue).update(body).digest('hex') }
    const response = await pool.request({ method: 'POST', path, headers, body })
    assert.equal(response.statusCode, 200, await response.body.text())
  }
  const load = flatOut({ batch: 1, inFlight: 64 })
  yield rateRow(
    'Signed webhook to delivery, 64 at once',
    await trialOf({ ...shop, put }).warmed(sitting.sized(10_000), { load }),
  )
}
