import { cbor } from '@smithy/core/cbor'
import type { UpdateSubscriberRequest } from '../../../../domain/aggregates/subscriber/requests.js'
import { fromServer } from './connection.js'
import { Refused } from './questions.js'
import { post } from './session.js'

/** The same call that an SDK makes, so it is authorized and recorded like any other. Resolves with its request id. */
export const updateSubscriber = async (request: UpdateSubscriberRequest): Promise<string> => {
  const [, , , region, account] = request.SubscriberArn.split(':')
  const response = await post({
    path: '/service/AWSEventsV2/operation/UpdateSubscriber',
    headers: { 'content-type': 'application/cbor', 'smithy-protocol': 'rpc-v2-cbor' },
    body: new Uint8Array(cbor.serialize(request)),
    region,
    account,
  })
  if (response.headers.get('content-type') !== 'application/cbor')
    throw new Error(`The server does not answer as ledgerbus does (HTTP status ${response.status}).`)
  if (response.ok) return response.headers.get('x-amzn-requestid') ?? ''
  const { Message } = cbor.deserialize(new Uint8Array(await fromServer(response.arrayBuffer()))) as { Message: string }
  throw new Refused(Message)
}
