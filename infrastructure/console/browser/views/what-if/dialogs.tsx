// The two steps that follow a what-if: applying the update, and sending the events that the old filter missed.
import { useState } from 'preact/hooks'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import type { Missed } from '../../../../../projections/queries/undelivered/missed.js'
import type { WhatIf } from '../../../../../projections/queries/what-if/what-if.js'
import { Changes } from '../../parts/changes.js'
import { Confirm } from '../../parts/confirm.js'
import { Time } from '../../parts/layout.js'
import { Notes, QueryResult } from '../../parts/notices.js'
import { linkTo } from '../../route.js'
import { ask } from '../../server/api.js'
import { mayWrite } from '../../server/session.js'
import { useQuery } from '../../server/use-query.js'
import { counted, escapeLines } from '../../words.js'
import { warningsIn } from '../failures/dialogs.js'

interface ApplyProps {
  readonly answer: WhatIf
  readonly update: Readonly<Record<string, unknown>>
  readonly isStale: boolean
}

/** The dialog lists every change, resets included, and the etag makes sure that those are the changes that are made. */
export const ApplyButton = ({ answer, update, isStale }: ApplyProps) => {
  const [isOpen, setOpen] = useState(false)
  const { subscriber, subscriberArn, etag, refusal, imported, deletedAt, newlyMatched, kind } = answer
  if (!mayWrite() || !etag || refusal || imported || deletedAt) return null
  const apply = async () => {
    await ask('update', { subscriber: subscriberArn, update, ifMatch: etag, allowResets: true })
    const next = newlyMatched > 0 && kind !== 'pipe' ? ' Close this to send the events that it missed.' : ''
    return `Updated ${subscriber}.${next}`
  }
  return (
    <>
      <button type="button" class="primary" disabled={isStale} onClick={() => setOpen(true)}>
        Apply…
      </button>
      {isOpen && (
        <Confirm title={`Update ${subscriber}`} action="Apply" perform={apply} onClose={() => setOpen(false)}>
          <p>{escapeLines(answer.summary)}</p>
          <Changes changes={answer.changes} />
        </Confirm>
      )}
    </>
  )
}

const notesOn = ({ notSubscribed, awaitingReplay, copies, isChangePending }: Missed): string[] =>
  [
    notSubscribed > 0 && `It leaves ${counted(notSubscribed, 'event')} from when it did not exist or was disabled.`,
    awaitingReplay > 0 && `It leaves ${counted(awaitingReplay, 'event')} that its own replay has yet to reach.`,
    copies > 0 && `It leaves ${counted(copies, 'event')} that a replay of an archive published.`,
    isChangePending && 'Its last change has yet to take effect, so it may miss more. Look again afterwards.',
  ].filter((note) => note !== false)

const MissedDialog = ({ subscriber, onClose }: { subscriber: string; onClose: () => void }) => {
  const preview = useQuery('redrive', { subscriber, missed: true, dryRun: true })
  const forecast = useQuery('forecast', { subscriber })
  const selected = preview.answer?.selected
  const send = async () => {
    const done = await ask('redrive', { subscriber, missed: true })
    if (done.redriven === 0) throw new Error('Nothing was sent. These events have been sent already, or have aged out.')
    return `${counted(done.redriven, 'missed event')} will be sent to ${done.subscriber}.`
  }
  return (
    <Confirm
      title="Missed events"
      action={selected ? `Send ${counted(selected, 'event')}` : 'Send'}
      perform={selected ? send : undefined}
      onClose={onClose}
    >
      <QueryResult asked={preview} doing="Reading the retained events">
        {({ selected, subscriber: name, reference, missed }) => (
          <>
            <p>
              <strong>{name}</strong> now matches <strong>{counted(selected, 'retained event')}</strong> that it was
              never given.
            </p>
            <ul class="plain muted" aria-label="The first of them">
              {missed?.examples.map(({ eventId, time }) => (
                <li>
                  <a href={linkTo('event', { id: eventId, subscriber: reference })}>
                    <code>{eventId}</code>
                  </a>{' '}
                  <Time time={time} />
                </li>
              ))}
            </ul>
            <Notes
              tone="warn"
              notes={[...(missed ? notesOn(missed) : []), ...(forecast.answer ? warningsIn(forecast.answer) : [])]}
            />
          </>
        )}
      </QueryResult>
    </Confirm>
  )
}

export const MissedButton = ({ shown }: { shown: Shown }) => {
  const [isOpen, setOpen] = useState(false)
  if (shown.kind === 'pipe' || shown.imported || shown.deletedAt) return null
  return (
    <div class="row padded">
      <button type="button" onClick={() => setOpen(true)}>
        {mayWrite() ? 'Send missed events…' : 'Preview missed events'}
      </button>
      {isOpen && <MissedDialog subscriber={shown.permanentName} onClose={() => setOpen(false)} />}
    </div>
  )
}
