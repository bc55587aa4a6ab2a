import { createReadStream, statSync } from 'node:fs'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import { inspectServer } from '../../client/server-inspector.js'
import { isSystemError } from '../../support/errors.js'
import { unreadable } from '../../support/input/text.js'
import { isFault, type Fault, type InputText } from '../../support/input/values.js'
import { createClient, type Client, type ClientOptions } from '../client.js'
import { EXIT } from '../failures.js'
import { catchInterruption } from '../interruption.js'
import { find } from '../naming.js'
import { batchesOf } from '../publishing/batches.js'
import { checked, formOf, type EntryForm, type FormOptions } from '../publishing/entry-form.js'
import { readEvents } from '../publishing/event-input.js'
import { PublishTally } from '../publishing/tally.js'
import { warn, type OutputOptions } from '../terminal.js'
import { forecastOf, NO_WARNINGS, reportWithWarnings, warnRegularly } from '../warnings.js'

export type PublishOptions = ClientOptions & OutputOptions & FormOptions

type Put = (batch: readonly InputText[]) => Promise<readonly EntryResult[]>

const openInput = (file: string | undefined) => (file === undefined ? process.stdin : createReadStream(file))

/** Counts every fault in a file, so that one with any is not half published. */
const check = async (file: string, form: EntryForm, tally: PublishTally): Promise<void> => {
  for await (const each of readEvents(openInput(file))) {
    const event = checked(each, form)
    if (isFault(event)) tally.fail(event)
  }
}

/** Sends one request at a time, to keep order, and stops at the first failure, so that it is clear where to go on. */
const send = async (file: string | undefined, form: EntryForm, put: Put, tally: PublishTally): Promise<void> => {
  const input = openInput(file)
  const interruption = catchInterruption()
  let fault: Fault | undefined

  async function* untilFault() {
    for await (const each of readEvents(input, interruption)) {
      const event = checked(each, form)
      if (isFault(event)) return void (fault = event)
      yield event
    }
  }

  try {
    for await (const batch of batchesOf(untilFault(), ({ text }) => form.bytesOf(text))) {
      await put(batch).then(
        (results) => tally.answered(batch, results),
        (error) => tally.unanswered(batch, error),
      )
      if (!tally.isClean) return
    }
    if (interruption.aborted) tally.stop('Interrupted.')
    else if (fault) tally.fail(fault)
  } finally {
    input.destroy()
  }
}

const putTo =
  (client: Client, EventBusArn: string, form: EntryForm): Put =>
  async (batch) => {
    const Entries = batch.map(({ text }) => form.entryOf(text))
    return (await client<{ Entries: EntryResult[] }>(form.operation, { EventBusArn, Entries })).Entries
  }

export const publish = async (given: string, path: string | undefined, options: PublishOptions): Promise<void> => {
  const file = path === '-' ? undefined : path
  const form = formOf(options)
  const bus = await find('bus', given, options)
  const tally = new PublishTally()
  const forecast = () => forecastOf(inspectServer(options.endpoint), { bus: bus.arn })
  const stopWarning = options.json ? undefined : warnRegularly(forecast)
  try {
    // A pipe can be read only once.
    if (file !== undefined && statSync(file).isFile()) await check(file, form, tally)
    if (tally.isClean) await send(file, form, putTo(createClient(options.endpoint, bus.region), bus.arn, form), tally)
  } catch (error) {
    if (!isSystemError(error)) throw error
    tally.stop(unreadable(file ?? 'standard input', error).message)
  } finally {
    stopWarning?.()
  }
  if (!tally.isClean) process.exitCode = EXIT.failure
  if (!tally.isClean && !options.json) warn(tally.problems().join('\n'))
  const { published, error } = tally.result
  // After an interruption or a lost server, the user should not wait for another answer.
  const outlook = published > 0 && error === undefined ? await forecast() : NO_WARNINGS
  reportWithWarnings(options, { eventBusArn: bus.arn, ...tally.result }, outlook, tally.summary(bus.name))
}
