import * as E from 'fp-ts/lib/Either.js'
import { WEBHOOK_PATH } from '../../../domain/aggregates/event-source/webhook/request.js'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'
import type { Refusal } from '../../../domain/event-sourcing/refusal.js'
import type { RequestHead, Endpoint } from '../endpoint.js'
import type { WireResponse } from '../wire.js'
import type { Webhooks } from './webhooks.js'

/** The sender may be anyone, so it learns only what it can mend. The owner finds the reason in `history`. */
const statusAndMessageOf = ({ code, message }: Refusal): [status: number, message: string] => {
  if (code === 'InvalidInput') return [400, message]
  if (code === 'AccessDenied') return [403, 'Forbidden']
  // The only state in which a bus with an event source takes no events is that of being deleted.
  if (code === 'ResourceNotFound' || code === 'InvalidState') return [404, 'Not found']
  return code === 'Throttling' ? [429, 'Too many requests'] : [500, 'Internal error']
}

const json = (status: number, output: object | undefined, requestId: string): WireResponse => ({
  status,
  headers: { 'content-type': 'application/json', 'x-amzn-requestid': requestId },
  body: Buffer.from(JSON.stringify(output ?? {})),
})

const refusalAnswer = (refusal: Refusal, requestId: string): WireResponse => {
  const [status, Message] = statusAndMessageOf(refusal)
  return json(status, { Message }, requestId)
}

/** `body` is absent if it was too large to keep. */
export const webhookAnswer = async (
  webhooks: Webhooks,
  { path, method, rawHeaders, requestId }: Omit<RequestHead, 'headers'>,
  body?: Buffer,
): Promise<WireResponse> => {
  // Some providers add a query of their own.
  const urlId = /^(\w+)(\?|$)/.exec(path.slice(WEBHOOK_PATH.length))?.[1] ?? ''
  const receipt = await webhooks.receive({ urlId, method, rawHeaders, body, requestId })
  return E.isRight(receipt) ? json(200, receipt.right, requestId) : refusalAnswer(receipt.left, requestId)
}

export const webhookEndpoint = (webhooks: Webhooks): Endpoint => ({
  takes: ({ path }) => path.startsWith(WEBHOOK_PATH),
  needsCaller: false,
  bodyBytesMax: REQUEST_BYTES_MAX,
  refusal: (refusal, head) =>
    refusal.code === 'Throttling' ? refusalAnswer(refusal, head.requestId) : webhookAnswer(webhooks, head),
  answer: (request) => webhookAnswer(webhooks, request, request.body),
})
