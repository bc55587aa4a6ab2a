// The dialogs that pause and resume a subscriber.
import { useState } from 'preact/hooks'
import type { UpdateSubscriberRequest } from '../../../../../domain/aggregates/subscriber/requests.js'
import type { Forecast } from '../../../../../projections/queries/forecast/forecast.js'
import { backlogInWords, expiryInWords } from '../../../../../projections/queries/forecast/wording.js'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import type { Watch } from '../../../../queries/sources.js'
import { Confirm, type Done } from '../../parts/confirm.js'
import { QueryResult, Notes, Notice } from '../../parts/notices.js'
import { ask, updateSubscriber } from '../../server/api.js'
import { useQuery, useLoaded } from '../../server/use-query.js'
import { duration } from '../../words.js'

export interface DialogProps {
  readonly shown: Shown
  readonly onClose: () => void
}

/** These dialogs are about the pause itself, so that is no warning here. */
const warningsIn = ({ warnings }: Forecast): string[] =>
  warnings.filter(({ code }) => code !== 'stopped').map(({ message }) => message)

/** Somebody else may have changed the state first, so the report is read from what the request recorded. */
const setState = async (request: UpdateSubscriberRequest): Promise<Done> => {
  const subscriber = request.SubscriberArn
  const requestId = await updateSubscriber(request)
  try {
    const { summary, changed, takesEffectAt } = await ask('outcome', { subscriber, requestId })
    const warnings = request.State === 'RUNNING' ? warningsIn(await ask('forecast', { subscriber })) : []
    return { tone: changed && !takesEffectAt && warnings.length === 0 ? 'good' : 'warn', words: summary, warnings }
  } catch (error) {
    const words = `The request was accepted, but what it did could not be read. ${(error as Error).message}`
    return { tone: 'warn', words }
  }
}

const Delay = ({ forecast: { propagationDelayMs }, meanwhile }: { forecast: Forecast; meanwhile: string }) =>
  propagationDelayMs !== undefined && (
    <Notice tone="warn">
      This takes effect after the propagation delay of {duration(propagationDelayMs)}. {meanwhile}
    </Notice>
  )

export const Pause = ({ shown: { name, arn }, onClose }: DialogProps) => (
  <Confirm
    title={`Pause ${name}`}
    action="Pause"
    perform={() => setState({ SubscriberArn: arn, State: 'STOPPED' })}
    onClose={onClose}
  >
    <QueryResult asked={useQuery('forecast', { subscriber: arn }, { isLive: true })}>
      {(forecast) => (
        <>
          <p>Once it is paused, no attempt starts until it is resumed.</p>
          {forecast.waiting && <p>{expiryInWords(forecast.waiting).join(' ')}</p>}
          <Delay forecast={forecast} meanwhile="Events are still sent until then." />
        </>
      )}
    </QueryResult>
  </Confirm>
)

const AT_LATEST = { State: 'RUNNING', ResumePosition: 'LATEST' } as const

const useResumePreview = (subscriber: string) =>
  useLoaded(
    subscriber,
    async ({ signal }: Watch) => {
      const forecast = await ask('forecast', { subscriber }, { signal })
      // Whether the update is refused does not depend on the window, so an empty one makes the answer quick.
      const { refusal } = await ask('whatIf', { subscriber, update: AT_LATEST, since: 'now' }, { signal })
      return { forecast, refusal, backlog: backlogInWords(forecast.waiting ?? { count: 0 }) }
    },
    { isLive: true },
  )

export const Resume = ({ shown: { name, arn, resource }, onClose }: DialogProps) => {
  const [skips, setSkips] = useState(false)
  const asked = useResumePreview(arn)
  const resume = () => setState({ SubscriberArn: arn, ...(skips ? AT_LATEST : { State: 'RUNNING' }) })
  return (
    <Confirm
      title={`Resume ${name}`}
      action={skips ? `Skip ${asked.answer?.backlog} and resume` : 'Resume'}
      isDestructive={skips}
      perform={asked.answer && resume}
      onClose={onClose}
    >
      <QueryResult asked={asked} doing="Counting the backlog">
        {({ forecast, refusal, backlog }) =>
          resource.State === 'RUNNING' ? (
            <Notice tone="warn">It is no longer paused.</Notice>
          ) : (
            <>
              <label class="option">
                <input type="radio" name="position" checked={!skips} onChange={() => setSkips(false)} />
                <span>
                  <strong>Where it left off</strong>Delivers {backlog}, and then new ones.
                </span>
              </label>
              <label class="option">
                <input
                  type="radio"
                  name="position"
                  checked={skips}
                  disabled={!!refusal}
                  onChange={() => setSkips(true)}
                />
                <span>
                  <strong>At LATEST</strong>
                  {refusal?.message ?? `Skips ${backlog}, and any that arrive before you confirm.`}
                </span>
              </label>
              {skips && <Notice tone="warn">Skipped events can be redriven only while the bus retains them.</Notice>}
              <Delay forecast={forecast} meanwhile="Nothing is sent until then." />
              <Notes notes={warningsIn(forecast)} tone="warn" />
            </>
          )
        }
      </QueryResult>
    </Confirm>
  )
}
