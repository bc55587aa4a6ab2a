import { useState } from 'preact/hooks'
import type { Shown } from '../../../../../projections/investigations/history/show.js'
import { Confirm } from '../../parts/confirm.js'
import { Answered, Notice } from '../../parts/states.js'
import { mayWrite } from '../../server/session.js'
import { updateSubscriber } from '../../server/update-subscriber.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted } from '../../words.js'

interface Props {
  readonly shown: Shown
  readonly onClose: () => void
}

const Pause = ({ shown: { name, arn }, onClose }: Props) => (
  <Confirm
    title={`Pause ${name}`}
    action="Pause"
    perform={() => updateSubscriber({ SubscriberArn: arn, State: 'STOPPED' }).then(() => `Paused ${name}.`)}
    onClose={onClose}
  >
    <p>Nothing is sent until it is resumed. Its events wait for as long as the bus retains them.</p>
  </Confirm>
)

const AT_LATEST = { State: 'RUNNING', ResumePosition: 'LATEST' } as const

const Resume = ({ shown: { name, arn }, onClose }: Props) => {
  const [skips, setSkips] = useState(false)
  // What would be skipped does not depend on the window, so an empty one makes the answer quick.
  const asked = useAnswer('whatIf', { subscriber: arn, update: AT_LATEST, since: 'now' }, { isLive: true })
  const waiting = asked.answer && counted(asked.answer.skipped ?? 0, 'waiting event')
  const resume = async () => {
    await updateSubscriber({ SubscriberArn: arn, ...(skips ? AT_LATEST : { State: 'RUNNING' }) })
    return `Resumed ${name}${skips ? ' at LATEST' : ''}.`
  }
  return (
    <Confirm
      title={`Resume ${name}`}
      action={skips ? `Skip ${waiting} and resume` : 'Resume'}
      isDestructive={skips}
      perform={asked.answer && resume}
      onClose={onClose}
    >
      <Answered asked={asked} doing="Counting the backlog">
        {({ refusal }) => (
          <>
            <label class="option">
              <input type="radio" name="position" checked={!skips} onChange={() => setSkips(false)} />
              <span>
                <strong>Where it left off</strong>Delivers {waiting}, and then new ones.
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
                {refusal?.message ?? `Skips ${waiting}, and any that arrive before you confirm.`}
              </span>
            </label>
            {skips && <Notice tone="warn">Skipped events can be redriven only while the bus retains them.</Notice>}
          </>
        )}
      </Answered>
    </Confirm>
  )
}

export const PauseOrResume = ({ shown }: { shown: Shown }) => {
  // The state changes under an open dialog, which has yet to say so.
  const [open, setOpen] = useState<'Pause' | 'Resume'>()
  const action = shown.resource.State === 'STOPPED' ? 'Resume' : 'Pause'
  const Dialog = open === 'Pause' ? Pause : Resume
  return (
    mayWrite() && (
      <>
        <button type="button" class={action === 'Resume' ? 'primary' : ''} onClick={() => setOpen(action)}>
          {action}…
        </button>
        {open && <Dialog shown={shown} onClose={() => setOpen(undefined)} />}
      </>
    )
  )
}
