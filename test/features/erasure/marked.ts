// Tests of erasure plant a marker wherever contents can go, and then search every byte and every answer for it.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { openLogSink } from '../../../infrastructure/observability/log-file.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { pagesAfter } from '../../../infrastructure/storage/event-store/reading.js'
import { closeStorage, openStorage } from '../../../infrastructure/storage/open-storage.js'
import { rawEntry } from '../../support/scene.js'
import { temporaryFolder } from '../../support/sqlite-fixtures.js'

/** Its length is a multiple of three, so that its Base64 does not depend on what follows it. */
export const MARK = 'ada-lovelace-18'
export const OTHER = 'grace-hopper-06'
export const REASON = 'Request 4711'

export const marked = (who, more = {}) =>
  rawEntry({ who, ...more }, { EventGroupId: who, DeduplicationId: `${who}-${JSON.stringify(more)}` }, { who })

/** Answers with that status, and repeats the request in every way that is recorded. */
export const echo = (status, { body }) => {
  const who = [MARK, OTHER].find((each) => body.includes(each)) ?? 'nobody'
  return { status, headers: { 'x-request-id': who, location: `/${who}` }, body: Buffer.from(body) }
}

/** Tables hold a group in Base64, after its account and a slash. */
const FORMS = [MARK, Buffer.from(`000000000000/${MARK}`).toString('base64url').slice(20, -4)]
export const hasMark = (bytes) => FORMS.some((form) => bytes.includes(form))

/** Opens a folder's ledger, projections and log file as a scene's ports. Start the scene afterwards, so it closes first. */
export const onDisk = async (folder = temporaryFolder()) => {
  const storage = await openStorage(folder)
  onTestFinished(() => closeStorage(storage))
  return {
    folder,
    ports: { ...storage, logSink: await openLogSink(join(folder, 'chosen.jsonl'), folder) },
    markedFiles: () =>
      readdirSync(folder, { withFileTypes: true })
        // Closing a file would release the locks that this process has on it, and these two hold no records.
        .filter((file) => file.isFile() && !/(\.lock|-shm)$/.test(file.name))
        .filter(({ name }) => hasMark(readFileSync(join(folder, name))))
        .map(({ name }) => name),
  }
}

export const markedRecords = async (ledger) =>
  (await collect(pagesAfter(ledger, 0n)))
    .flat()
    .filter(({ body, payloads }) => hasMark(body) || payloads.some((each) => hasMark(Buffer.from(each))))
    .map(({ type }) => type)

/** Checks the store, the projections, the answers about those events and the laws, and again after a rebuild. */
export const expectGone = async (scene, eventIds) => {
  for (const isRebuilt of [false, true]) {
    if (isRebuilt) await scene.restart()
    const { inspector, ports } = scene
    expect(await markedRecords(ports.ledger)).toEqual([])
    expect(hasMark(JSON.stringify(ports.tables.dump()))).toBe(false)
    const resources = await collect(inspector.resources({}))
    const named = (...kinds) => resources.filter(({ kind }) => kinds.includes(kind)).map(({ arn }) => arn)
    const answers = await Promise.all([
      ...eventIds.map((event) => inspector.explain({ event })),
      ...named('bus', 'classic-bus', 'archive').flatMap((bus) => [
        collect(inspector.events({ bus })),
        collect(inspector.newestEvents({ bus })),
      ]),
      ...named('subscriber').flatMap((subscriber) => [
        collect(inspector.logs({ resource: subscriber })),
        inspector.failures({ subscriber }),
        inspector.whatIf({
          subscriber,
          update: { FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{"x":[1]}' }] } },
        }),
        inspector.redrive({ subscriber, missed: true, dryRun: true }),
      ]),
      inspector.overview({}),
      collect(inspector.log({})),
    ])
    expect(JSON.stringify([answers, scene.logged])).not.toContain(MARK)
    expect((await inspector.verify({})).firstBad).toBeUndefined()
  }
}
