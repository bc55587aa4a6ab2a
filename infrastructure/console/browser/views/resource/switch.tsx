// The button that switches a subscriber, a rule or a pipe off or on, and the dialogs of rules and pipes.
import type { ComponentChildren, ComponentType } from 'preact'
import { useState } from 'preact/hooks'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { Confirm, type Done } from '../../parts/confirm.js'
import { Notice } from '../../parts/notices.js'
import { ask, askAll, switchPipe, switchRule } from '../../server/api.js'
import { mayWrite } from '../../server/session.js'
import { Pause, Resume, type DialogProps } from './pausing.js'

interface Action {
  readonly verb: string
  readonly Dialog: ComponentType<DialogProps>
}

interface PlainAction {
  readonly verb: string
  /** Makes the call, and resolves with its request id. */
  readonly call: (shown: Shown) => Promise<string>
  /** These complete "NAME …", for a call that changed it and for one that found it that way. */
  readonly done: string
  readonly already: string
  /** Whether the user now expects deliveries, and so should hear of whatever prevents them. */
  readonly warns?: true
  readonly explain: (shown: Shown) => ComponentChildren
}

/** Somebody else may have changed the state first, so the report is read from what the request recorded. */
const perform = async ({ call, done, already, warns }: PlainAction, shown: Shown): Promise<Done> => {
  const { name, permanentName } = shown
  const requestId = await call(shown)
  try {
    const entries = await askAll('history', { resource: permanentName, by: requestId })
    const hasChanged = entries.some(({ changes }) => changes.length > 0)
    const { warnings = [] } = warns ? await ask('forecast', { subscriber: permanentName }) : {}
    const messages = [...new Set(warnings.filter(({ code }) => code !== 'stopped').map(({ message }) => message))]
    const tone = hasChanged && messages.length === 0 ? 'good' : 'warn'
    return { tone, words: `${name} ${hasChanged ? done : already}.`, warnings: messages }
  } catch (error) {
    return {
      tone: 'warn',
      words: `The request was accepted, but what it did could not be read. ${(error as Error).message}`,
    }
  }
}

/** Makes an action whose dialog offers no choices. */
const plain = (action: PlainAction): Action => ({
  verb: action.verb,
  Dialog({ shown, onClose }) {
    const [explanation] = useState(() => action.explain(shown))
    return (
      <Confirm
        title={`${action.verb} ${shown.name}`}
        action={action.verb}
        perform={() => perform(action, shown)}
        onClose={onClose}
      >
        {explanation}
      </Confirm>
    )
  },
})

interface Switching {
  /** Returns `undefined` if the API would refuse to switch it either way. */
  readonly isOn: (resource: Shown['resource']) => boolean | undefined
  readonly on: Action
  readonly off: Action
}

const SWITCHES: Readonly<Partial<Record<Shown['kind'], Switching>>> = {
  subscriber: {
    isOn: ({ Revoked, State }) => (Revoked ? undefined : State !== 'STOPPED'),
    on: { verb: 'Resume', Dialog: Resume },
    off: { verb: 'Pause', Dialog: Pause },
  },
  rule: {
    isOn: ({ ManagedBy, State }) => (ManagedBy ? undefined : State !== 'DISABLED'),
    on: plain({
      verb: 'Enable',
      call: (shown) => switchRule('EnableRule', shown),
      done: 'is enabled',
      already: 'was already enabled',
      warns: true,
      explain: ({ resource }) => (
        <p>
          {resource.ScheduleExpression ? 'It fires from now on.' : 'It matches events from now on.'} Whatever it missed
          while it was disabled is not sent.
        </p>
      ),
    }),
    off: plain({
      verb: 'Disable',
      call: (shown) => switchRule('DisableRule', shown),
      done: 'is disabled',
      already: 'was already disabled',
      explain: ({ resource: { State, ScheduleExpression } }) => (
        <>
          <Notice tone="warn">
            {ScheduleExpression
              ? 'A disabled rule does not fire, and makes up for nothing when it is enabled.'
              : 'A disabled rule keeps no backlog. Events that arrive meanwhile are not sent when it is enabled.'}
          </Notice>
          <p>What it has already matched is still delivered, with its retries.</p>
          {State !== 'ENABLED' && <p>Only PutRule can give it the state {String(State)} again.</p>}
        </>
      ),
    }),
  },
  pipe: {
    isOn: ({ DesiredState, CurrentState }) =>
      DesiredState === 'DELETED' ? undefined : DesiredState === 'RUNNING' && !String(CurrentState).endsWith('_FAILED'),
    on: plain({
      verb: 'Start',
      call: (shown) => switchPipe('start', shown),
      done: 'is starting',
      already: 'was already running',
      warns: true,
      explain: () => <p>It reads its source again, beginning with the records that have waited there.</p>,
    }),
    off: plain({
      verb: 'Stop',
      call: (shown) => switchPipe('stop', shown),
      done: 'is stopping',
      already: 'was already stopped',
      explain: () => <p>It reads no more records. They wait in its source, for as long as the source keeps them.</p>,
    }),
  },
}

export const Switch = ({ shown }: { shown: Shown }) => {
  // The state changes under an open dialog, which has yet to say so.
  const [open, setOpen] = useState<Action>()
  const switching = SWITCHES[shown.kind]
  const isOn = switching?.isOn(shown.resource)
  if (!switching || isOn === undefined || !mayWrite()) return null
  const action = isOn ? switching.off : switching.on
  return (
    <>
      <button type="button" class={isOn ? '' : 'primary'} onClick={() => setOpen(action)}>
        {action.verb}…
      </button>
      {open && <open.Dialog shown={shown} onClose={() => setOpen(undefined)} />}
    </>
  )
}
