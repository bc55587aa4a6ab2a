// What a pipe does, with nothing around it: each loop receives ten messages, posts them at once, and deletes them.
import assert from 'node:assert/strict'
import { SQS } from '@aws-sdk/client-sqs'
import { Pool } from 'undici'
import { asScript } from './processes.js'

const LOOPS = 8

await asScript(({ origin, config }) => {
  const sqs = new SQS(config)
  const pool = new Pool(origin)
  const post = async (message) => {
    const request = { path: '/0', method: 'POST', headers: { 'content-type': 'application/json' }, body: message.Body }
    const { statusCode, body } = await pool.request(request)
    await body.dump()
    assert.equal(statusCode, 200)
  }
  const loop = async (QueueUrl) => {
    const request = {
      QueueUrl,
      MaxNumberOfMessages: 10,
      MessageSystemAttributeNames: ['All'],
      MessageAttributeNames: ['All'],
    }
    for (let messages; (messages = (await sqs.receiveMessage(request)).Messages)?.length;) {
      await Promise.all(messages.map(post))
      const Entries = messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }))
      await sqs.deleteMessageBatch({ QueueUrl, Entries })
    }
  }
  return { answer: (url) => Promise.all(Array.from({ length: LOOPS }, () => loop(url))).then(() => 'drained') }
})
