import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { freshLedgerUrl, hasPostgres, KEY_ENV, PASSWORD, sql } from '../support/postgres.js'
import { jsonLines, run, scratchFolder, serve, start } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

describe.skipIf(!hasPostgres)('on PostgreSQL', () => {
  test('two nodes from one directory share secrets, every command takes the URL, and none shows its password', async () => {
    const [url, cwd, receiver] = [freshLedgerUrl(), scratchFolder(), await startTlsReceiver()]
    const options = { cwd, env: { ...KEY_ENV, ...receiver.trust, LEDGERBUS_PROJECTIONS: undefined } }
    const startNode = () => serve(url, ['--allow-local-targets'], options)
    const command = (...words) => run([...words, '--ledger', url], options)
    const [one, other] = await Promise.all([startNode(), startNode()])
    if (process.platform === 'linux')
      expect(readFileSync(`/proc/${one.child.pid}/cmdline`, 'utf8')).toContain('postgres://postgres@127.0.0.1')

    const { EventBusArn } = await one.v2.createEventBus({ Name: 'orders' })
    const { ConnectionArn } = await other.classic.createConnection({
      Name: 'shop',
      AuthorizationType: 'API_KEY',
      AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open sesame' } },
    })
    const destination = { Name: 'shop', ConnectionArn, InvocationEndpoint: receiver.url, HttpMethod: 'POST' }
    const { ApiDestinationArn: TargetArn } = await one.classic.createApiDestination(destination)
    const InvokeConfiguration = { TargetArn, RoleArn: 'arn:aws:iam::000000000000:role/test' }
    await other.v2.createSubscriber({ Name: 'shop', EventBusArn, InvokeConfiguration })
    const outcomes = [await other.stop()]

    const follower = start(['log', '--follow', '--json', '--ledger', url], options)
    await follower.printed(/NodeLeft/)
    const Entries = [{ Data: Buffer.from('{"n":1}'), SystemMetadata: { ContentType: 'application/json' } }]
    await one.v2.putRawEvents({ EventBusArn, Entries })
    await Promise.all([follower.printed(/BusEventsPublished/), receiver.received(1)])
    expect(receiver.requests[0].headers['x-key']).toBe('open sesame')

    const refused = await command('rebuild')
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('in use') })
    await one.classic.deleteConnection({ Name: 'shop' })
    outcomes.push(refused, await one.stop())
    const secrets = `SELECT ref FROM ${new URL(url).searchParams.get('schema')}.secrets`
    expect(await sql(url, secrets)).toEqual([{ ref: 'key.check' }])

    const rebuilt = await command('rebuild', '--json')
    const [{ folders }] = jsonLines(rebuilt.stdout)
    expect(folders.map((folder) => statSync(join(folder, 'projections.db')).isFile())).toEqual([true, true])
    expect(readdirSync(cwd)).toEqual(['.ledgerbus'])
    const answers = await Promise.all([command('verify'), command('show', 'orders'), command('export', 'bundle')])
    const imported = await run(['import', 'bundle', '--ledger', freshLedgerUrl()], options)
    for (const answer of [...answers, imported]) expect(answer).toMatchObject({ status: 0, stderr: '' })
    const mistyped = await run(['verify', `--ledgr=${url}`])
    expect(mistyped).toMatchObject({ status: 2, stderr: expect.stringContaining('--ledgr=postgres://postgres@') })
    expect(JSON.stringify([outcomes, rebuilt, answers, imported, mistyped])).not.toContain(PASSWORD)
  })
})
