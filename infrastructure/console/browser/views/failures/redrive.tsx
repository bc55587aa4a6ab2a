import { useState } from 'preact/hooks'
import type { RedriveRequest } from '../../../../../projections/investigations/redrive.js'
import type { Chosen } from '../../../../../projections/investigations/undelivered/choosing.js'
import { Confirm } from '../../parts/confirm.js'
import { Time } from '../../parts/layout.js'
import { Answered, Notice } from '../../parts/states.js'
import { linkTo } from '../../route.js'
import { ask } from '../../server/questions.js'
import { mayWrite } from '../../server/session.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted, number } from '../../words.js'

const EXAMPLES_SHOWN = 5

export const ChosenEvents = ({ chosen: { selected, reference, causes, examples } }: { chosen: Chosen }) => (
  <>
    <ul class="plain">
      {causes.map(({ end, code, count }) => (
        <li>
          {number(count)} {end} {code && <code>{code}</code>}
        </li>
      ))}
    </ul>
    <ul class="plain muted" aria-label="The first of them">
      {examples.slice(0, EXAMPLES_SHOWN).map(({ eventId, endedAt }) => (
        <li>
          <a href={linkTo('event', { id: eventId, subscriber: reference })}>
            <code>{eventId}</code>
          </a>{' '}
          <Time time={endedAt} />
        </li>
      ))}
      {selected > EXAMPLES_SHOWN && <li>and {number(selected - EXAMPLES_SHOWN)} more</li>}
    </ul>
  </>
)

/** The request must choose the same events both times: it names them, or has an `until` in the past. */
export const RedriveDialog = ({ request, onClose }: { request: RedriveRequest; onClose: () => void }) => {
  const preview = useAnswer('redrive', { ...request, dryRun: true })
  const selected = preview.answer?.selected
  const rejected = preview.answer?.rejected.count ?? 0
  const redrive = async () => {
    const { redriven, subscriber } = await ask('redrive', request)
    return `${counted(redriven, 'event')} will be delivered to ${subscriber} again.`
  }
  return (
    <Confirm
      title="Redrive"
      action={selected ? `Redrive ${counted(selected, 'event')}` : 'Redrive'}
      perform={selected ? redrive : undefined}
      onClose={onClose}
    >
      <Answered asked={preview} doing="Choosing the events">
        {(answer) =>
          answer.selected === 0 ? (
            answer.rejected.count === 0 && (
              <p>
                There is nothing to redrive. These events have been redriven or dismissed already, or have aged out.
              </p>
            )
          ) : (
            <>
              <p>
                <strong>{counted(answer.selected, 'event')}</strong> would be sent to{' '}
                <strong>{answer.subscriber}</strong> again, under its configuration as it is now. Fix the cause first.
              </p>
              <ChosenEvents chosen={answer} />
              {answer.stopped && (
                <Notice tone="warn">The subscriber is paused, so they would wait for a resume.</Notice>
              )}
            </>
          )
        }
      </Answered>
      {rejected > 0 && (
        <Notice tone="warn">
          The subscriber's filters now reject {counted(rejected, 'event')}, which would not be sent. To send one anyway,
          redrive it from its own page.
        </Notice>
      )}
    </Confirm>
  )
}

export const redriveWords = (): string => (mayWrite() ? 'Redrive…' : 'Preview a redrive')

/** The dialog outlasts the offer, which ends as soon as the redrive is recorded. */
export const RedriveButton = ({ request, isOffered }: { request: RedriveRequest; isOffered: boolean }) => {
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      {isOffered && (
        <button type="button" class="primary" onClick={() => setOpen(true)}>
          {redriveWords()}
        </button>
      )}
      {isOpen && <RedriveDialog request={request} onClose={() => setOpen(false)} />}
    </>
  )
}
