import { createReadStream, statSync } from 'node:fs'
import { inspectServer } from '../../client/server-inspector.js'
import { isSystemError } from '../../support/errors.js'
import { unreadable } from '../../support/input/text.js'
import { isInputError, type InputError } from '../../support/input/values.js'
import { createClient, type Client, type ClientOptions } from '../client.js'
import { EXIT } from '../failures.js'
import { catchInterruption } from '../long-work.js'
import { findBus } from '../find-resource.js'
import { classicEntryFormatOf } from '../publishing/classic-entries.js'
import { batchesOf, checked, entryFormatOf, type EntryFormat, type FormatOptions } from '../publishing/entries.js'
import { readEvents } from '../publishing/event-input.js'
import { PublishProgress } from '../publishing/progress.js'
import { warn, type OutputOptions } from '../terminal.js'
import { forecastOf, NO_WARNINGS, reportWithWarnings, warnRegularly } from '../warnings.js'

export type PublishOptions = ClientOptions & OutputOptions & FormatOptions

const openInput = (file: string | undefined) => (file === undefined ? process.stdin : createReadStream(file))

/** Validates a whole file first, so that a file with an invalid event is not half published. */
const check = async (file: string, format: EntryFormat, progress: PublishProgress): Promise<void> => {
  for await (const each of readEvents(openInput(file))) {
    const event = checked(each, format)
    if (isInputError(event)) progress.fail(event)
  }
}

/** Sends one request at a time to keep order, and stops at the first failure so that it is clear where to resume. */
const send = async (
  file: string | undefined,
  format: EntryFormat,
  client: Client,
  progress: PublishProgress,
): Promise<void> => {
  const input = openInput(file)
  const interruption = catchInterruption()
  let fault: InputError | undefined

  async function* untilFault() {
    for await (const each of readEvents(input, interruption)) {
      const event = checked(each, format)
      if (isInputError(event)) return void (fault = event)
      yield event
    }
  }

  try {
    for await (const batch of batchesOf(untilFault(), ({ text }) => format.bytesOf(text), format.entriesMax)) {
      await format
        .put(
          client,
          batch.map(({ text }) => text),
        )
        .then(
          (results) => progress.answered(batch, results),
          (error) => progress.unanswered(batch, error),
        )
      if (!progress.isClean) return
    }
    if (interruption.aborted) progress.stop('Interrupted.')
    else if (fault) progress.fail(fault)
  } finally {
    input.destroy()
  }
}

export const publish = async (given: string, path: string | undefined, options: PublishOptions): Promise<void> => {
  const file = path === '-' ? undefined : path
  const bus = await findBus(given, options)
  const format = (bus.kind === 'bus' ? entryFormatOf : classicEntryFormatOf)(bus.arn, options)
  const progress = new PublishProgress()
  const forecast = () =>
    bus.isRecorded ? forecastOf(inspectServer(options.endpoint), { bus: bus.arn }) : Promise.resolve(NO_WARNINGS)
  const stopWarning = options.json ? undefined : warnRegularly(forecast)
  try {
    // A pipe can be read only once.
    if (file !== undefined && statSync(file).isFile()) await check(file, format, progress)
    if (progress.isClean) await send(file, format, createClient(options.endpoint, bus.region), progress)
  } catch (error) {
    if (!isSystemError(error)) throw error
    progress.stop(unreadable(file ?? 'standard input', error).message)
  } finally {
    stopWarning?.()
  }
  if (!progress.isClean) process.exitCode = EXIT.failure
  if (!progress.isClean && !options.json) warn(progress.problems().join('\n'))
  const { published, error } = progress.result
  // After an interruption or a lost server, the user should not wait for another answer.
  const warnings = published > 0 && error === undefined ? await forecast() : NO_WARNINGS
  reportWithWarnings(options, { eventBusArn: bus.arn, ...progress.result }, warnings, progress.summary(bus.name))
}
