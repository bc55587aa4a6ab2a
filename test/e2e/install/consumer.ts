// A user's program. The check compiles and runs it as an ES module and as CommonJS.
import assert from 'node:assert/strict'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { inspectServer, startServer, type AnswerOf } from 'ledgerbus'
import { compilePattern } from 'ledgerbus/domain'
import { createTestBus } from 'ledgerbus/testing'

const main = async (): Promise<void> => {
  const pattern = compilePattern('{"file":[{"wildcard":"*.png"}]}')
  assert(pattern._tag === 'Right' && pattern.right.matches('{"file":"cat.png"}'))

  const bus = await createTestBus({ seed: 1 })
  const { Name } = await new EventBridgeV2(bus.clientConfig).createEventBus({ Name: 'orders' })
  assert.equal(Name, 'orders')
  await bus.close()

  const server = await startServer({ ledger: 'library-ledger', port: 0 })
  const verification: AnswerOf<'verify'> = await inspectServer(server.endpoint).verify({})
  assert(verification.ok)
  await server.close()
}

/** Never called. It compiles only if no entry point's types have decayed to `any`. */
export const misuse = (): unknown[] => [
  // @ts-expect-error A port is a number.
  startServer({ port: '4710' }),
  // @ts-expect-error An Either must be narrowed first.
  compilePattern('{}').right,
  // @ts-expect-error A seed is a number.
  createTestBus({ seed: 'one' }),
]

void main()
