// The pages of rules, archives and pipes. These run on the virtual clock.
import { Pipes } from '@aws-sdk/client-pipes'
import { expect, onTestFinished } from 'vitest'
import { MINUTE, ROLE } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'
import { EVENTS, startRules } from '../investigations/rules.js'
import { browserTest as test } from './chromium.js'
import { openView } from './servers.js'

const confirm = async (page, verb, result) => {
  await page.press(`${verb}…`)
  await page.press(verb)
  await page.shows(result)
  await page.press('Close')
}

const tryEdit = async (page, label, text, result) => {
  await page.getByLabel(label, { exact: true }).fill(text)
  await page.press('Try it')
  await page.shows(result)
}

test("a rule's target is put right and redriven, and a missed condition is found and tried", async () => {
  const scene = await startRules()
  scene.answer = ({ path }) => (path === '/hook' ? 404 : 200)
  await scene.classic.createArchive({ ArchiveName: 'kept', EventSourceArn: `${EVENTS}:event-bus/shop` })
  await scene.rule('paid', [], { Description: '<img src=x>' })
  await scene.putTargets('paid', [
    scene.target('hook', { InputPath: '$.detail', RetryPolicy: { MaximumRetryAttempts: 2 } }),
  ])
  await scene.send()
  const missed = await scene.send({ status: 'refunded' })

  const page = await openView(scene, 'overview')
  await page.shows(/1 healthy, 0 disabled.*Failing shop\/paid to hook.*Enabled kept archive of shop/)
  await page.follow('see failures')
  await page.follow('Try a fix')
  await tryEdit(page, 'Other settings', '{', /"Other settings" is not valid JSON/)
  await page.follow('Reset')
  const Arn = await scene.destination('right', '/right')
  await tryEdit(page, 'ARN', Arn, /PutTargets request/)
  await scene.classic.putTargets(JSON.parse(await page.copied('Copy request')))
  await scene.settle()
  await page.tab('Failures')
  await page.shows(/1 Dropped.*The target was replaced, so a redrive sends/)
  await page.press('Redrive…')
  await page.press('Redrive 1 event')
  await page.shows(/1 event will be delivered to shop\/paid\/hook again/)
  await scene.settle()
  expect(scene.requests.at(-1)).toMatchObject({ path: '/right', body: '{"status":"paid"}' })

  await page.go(`event?id=${missed}&subscriber=paid`)
  await page.shows(/Journey to paid\/hook.*Filtered out/)
  expect(await page.locator('mark').allInnerTexts()).toEqual(['"status": ["paid"]', '"status": "refunded"'])
  await page.follow('What-if')
  await tryEdit(page, 'Event pattern', '{"source":["shop"]}', /1 event would newly match\. Compared/)
  expect(JSON.parse(await page.copied('Copy request'))).toMatchObject({ Name: 'paid', Description: '<img src=x>' })

  await scene.clock.advance(MINUTE)
  await scene.putRule('paid')
  await page.go('resource?name=shop/paid')
  await page.shows(/Description Silent reset.*Redrove 1 event.*Replaced target hook/, 'History')
  await confirm(page, 'Disable', /shop\/paid is disabled/)
  await page.shows(/shop\/paid Disabled.*Enable…/)
  expect(await page.within().innerText()).not.toMatch(/paus|subscriber|filter (change|version)/i)
  await page.follow(/Replaced target/, 'History')
  await page.shows(/how it stood.*Description <img src=x>/)
})

test("a pipe's record shows its enrichment and its return, and the pipe is tried and stopped", async () => {
  const scene = await startRules()
  const statuses = [500, 200]
  scene.answer = ({ path }) =>
    path === '/enrich' ? { status: 200, body: Buffer.from('{"tier":"gold"}') } : statuses.shift()
  const pipes = new Pipes(clientConfig(scene.endpoint))
  onTestFinished(() => pipes.destroy())
  const queue = scene.sources.queue('orders')
  const [paid] = ['paid', 'new'].map((status) => queue.send({ status }))
  await pipes.createPipe({
    Name: 'p',
    RoleArn: ROLE,
    Source: queue.arn,
    SourceParameters: { FilterCriteria: { Filters: [{ Pattern: '{"body":{"status":["paid"]}}' }] } },
    Enrichment: await scene.destination('enrich', '/enrich'),
    Target: scene.TargetArn,
  })
  await scene.clock.advance(MINUTE)

  const page = await openView(scene, `event?id=${paid}`)
  await page.shows(/Journey through p.*Returned.*The enrichment's answer.*gold.*Request to the target.*Read 2 times/)
  await page.follow('What-if')
  await tryEdit(page, 'Filter 2', '{"body":{"status":["new"]}}', /1 record would newly match/)
  await pipes.updatePipe(JSON.parse(await page.copied('Copy request')))
  await scene.settle()
  await page.go('resource?name=p')
  await page.shows(/Filters\[0\].Pattern .*paid.*Filters\[1\].Pattern .*new/, 'Every field')
  await confirm(page, 'Stop', /p is stopping/)
  await scene.settle()
  await page.shows(/p Stopped.*Start…/)
})
