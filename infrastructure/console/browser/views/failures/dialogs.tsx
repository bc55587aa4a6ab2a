// The dialogs that preview and confirm a redrive or a dismissal.
import { useState } from 'preact/hooks'
import type { Forecast } from '../../../../../projections/queries/forecast/forecast.js'
import type { Choice, Chosen } from '../../../../../projections/queries/undelivered/choosing.js'
import type { Redrive, RedriveRequest } from '../../../../../projections/queries/undelivered/redrive.js'
import { OWNERS, type OwnerKind } from '../../kinds.js'
import { Confirm } from '../../parts/confirm.js'
import { Time } from '../../parts/layout.js'
import { QueryResult, Notes, Notice } from '../../parts/notices.js'
import { linkTo } from '../../route.js'
import { ask } from '../../server/api.js'
import { mayWrite } from '../../server/session.js'
import { useQuery } from '../../server/use-query.js'
import { counted, number } from '../../words.js'

const EXAMPLES_SHOWN = 5

const ALREADY_DONE = 'These events have been redriven or dismissed already, or have aged out.'

const ChosenEvents = ({ chosen: { selected, reference, causes, examples } }: { chosen: Chosen }) => (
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

/** Whoever redrives already knows that events were dropped. */
export const warningsIn = ({ warnings }: Forecast): string[] =>
  warnings.filter(({ code }) => code !== 'dropping').map(({ message }) => message)

const rejectedInWords = ({ rejected }: Redrive, kind: OwnerKind): string =>
  `The ${kind}'s ${OWNERS[kind].rejects} ${counted(rejected.count, 'event')}, which a redrive leaves.`

/** Redrives, and describes what the server did, which may be less than the preview showed. */
const redrive = async (request: RedriveRequest, kind: OwnerKind): Promise<string> => {
  const done = await ask('redrive', request)
  const { redriven, subscriber, rejected } = done
  if (redriven === 0)
    throw new Error(`Nothing was redriven. ${rejected.count > 0 ? rejectedInWords(done, kind) : ALREADY_DONE}`)
  const events = counted(redriven, 'event')
  const left = rejected.count > 0 ? [rejectedInWords(done, kind)] : []
  // The redrive is recorded, so a query that fails must not make it look as if it were not.
  const forecast = await ask('forecast', { subscriber: request.subscriber }).catch(() => undefined)
  if (!forecast) return [`Redrove ${events}. Whether ${subscriber} can deliver was not checked.`, ...left].join(' ')
  const outcome = forecast.blocked
    ? `${events} will be queued for ${subscriber}, which cannot deliver now.`
    : `${events} will be delivered to ${subscriber} again.`
  return [outcome, ...left, ...warningsIn(forecast)].join(' ')
}

interface RedriveProps {
  readonly request: RedriveRequest
  readonly kind: OwnerKind
}

/** The request must choose the same events for the preview and the redrive, so it has ids or an `until` in the past. */
export const RedriveDialog = ({ request, kind, onClose }: RedriveProps & { onClose: () => void }) => {
  const preview = useQuery('redrive', { ...request, dryRun: true })
  const forecast = useQuery('forecast', { subscriber: request.subscriber })
  const selected = preview.answer?.selected
  return (
    <Confirm
      title="Redrive"
      action={selected ? `Redrive ${counted(selected, 'event')}` : 'Redrive'}
      perform={selected && !forecast.isLoading ? () => redrive(request, kind) : undefined}
      onClose={onClose}
    >
      <QueryResult asked={preview} doing="Choosing the events">
        {(answer) => (
          <>
            {answer.selected === 0 ? (
              <p>There is nothing to redrive. {answer.rejected.count === 0 && ALREADY_DONE}</p>
            ) : (
              <>
                <p>
                  <strong>{counted(answer.selected, 'event')}</strong> would be sent to{' '}
                  <strong>{answer.subscriber}</strong> again, under its configuration as it is now. Fix the cause first.
                </p>
                <ChosenEvents chosen={answer} />
                <QueryResult asked={forecast} doing="Checking whether they can be delivered">
                  {(found) => <Notes notes={warningsIn(found)} tone="warn" />}
                </QueryResult>
              </>
            )}
            {answer.rejected.count > 0 && (
              <Notice tone="warn">
                {rejectedInWords(answer, kind)} To send one anyway, redrive it from its own page.
              </Notice>
            )}
          </>
        )}
      </QueryResult>
    </Confirm>
  )
}

export const redriveWords = (): string => (mayWrite() ? 'Redrive…' : 'Preview a redrive')

/** A redrive button. Its dialog stays open after the button goes, which happens as soon as the redrive is recorded. */
export const RedriveButton = ({ request, kind, isOffered }: RedriveProps & { isOffered: boolean }) => {
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      {isOffered && (
        <button type="button" class="primary" onClick={() => setOpen(true)}>
          {redriveWords()}
        </button>
      )}
      {isOpen && <RedriveDialog request={request} kind={kind} onClose={() => setOpen(false)} />}
    </>
  )
}

/** The request must choose the same events both times, as for a redrive. */
export const DismissDialog = ({ request, onClose }: { request: Choice; onClose: () => void }) => {
  const preview = useQuery('dismiss', { ...request, dryRun: true })
  const selected = preview.answer?.selected
  const dismiss = async () => {
    const { dismissed, subscriber } = await ask('dismiss', request)
    if (dismissed === 0) throw new Error(`Nothing was dismissed. ${ALREADY_DONE}`)
    return `Dismissed ${counted(dismissed, 'event')} of ${subscriber}.`
  }
  return (
    <Confirm
      title="Dismiss"
      action={selected ? `Dismiss ${counted(selected, 'event')}` : 'Dismiss'}
      isDestructive
      perform={selected ? dismiss : undefined}
      onClose={onClose}
    >
      <QueryResult asked={preview} doing="Choosing the events">
        {(chosen) =>
          chosen.selected === 0 ? (
            <p>There is nothing to dismiss. {ALREADY_DONE}</p>
          ) : (
            <>
              <p>
                <strong>{counted(chosen.selected, 'event')}</strong> would never be sent to{' '}
                <strong>{chosen.subscriber}</strong>. This cannot be undone.
              </p>
              <ChosenEvents chosen={chosen} />
            </>
          )
        }
      </QueryResult>
    </Confirm>
  )
}
