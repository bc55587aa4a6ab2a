// The pages of rules, archives and pipes. These run on the virtual clock.
import { expect } from 'vitest'
import { MINUTE } from '../../support/scene.js'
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
