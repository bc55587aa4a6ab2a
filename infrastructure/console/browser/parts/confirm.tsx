import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { mayWrite, MODE } from '../server/session.js'
import { refreshAll } from '../server/use-query.js'
import type { Tone } from './badge.js'
import { Failure, Notes, Notice } from './notices.js'

const ONLY_READS =
  MODE === 'read-only'
    ? "This console only reads. To do it, open the running server's console."
    : 'This access key only reads. To do it, sign in with another.'

/** What the server did, which may not be what was asked. */
export interface Done {
  readonly tone: Tone
  readonly words: string
  readonly warnings?: readonly string[]
}

interface ConfirmProps {
  readonly title: string
  /** The button's words. */
  readonly action: string
  readonly isDestructive?: boolean
  /** Performs the write. A string result means plain success. Absent while there is nothing to confirm. */
  readonly perform?: () => Promise<Done | string>
  readonly onClose: () => void
  readonly children: ComponentChildren
}

/** The dialog for every write. It says what will happen, asks for confirmation, and reports the result. */
export const Confirm = ({ title, action, isDestructive, perform, onClose, children }: ConfirmProps) => {
  const dialog = useRef<HTMLDialogElement>(null)
  const closer = useRef<HTMLButtonElement>(null)
  const [state, setState] = useState<{ isBusy?: true; done?: Done; error?: Error }>({})
  useLayoutEffect(() => dialog.current?.showModal(), [])
  const confirm = async () => {
    setState({ isBusy: true })
    setState(
      await perform!().then(
        (done) => ({ done: typeof done === 'string' ? { tone: 'good' as const, words: done } : done }),
        (error: Error) => ({ error }),
      ),
    )
    closer.current?.focus()
  }
  const closed = () => {
    onClose()
    if (state.done || state.error) refreshAll()
  }
  return (
    <dialog ref={dialog} aria-label={title} onClose={closed}>
      <h2>{title}</h2>
      <div class="stack" aria-live="polite">
        {state.done ? <Notes tone={state.done.tone} notes={[state.done.words]} /> : children}
        <Notes tone="warn" notes={state.done?.warnings ?? []} />
        {state.error && <Failure error={state.error} />}
        {!mayWrite() && <Notice>{ONLY_READS}</Notice>}
      </div>
      <footer class="row">
        <button type="button" ref={closer} autofocus onClick={() => dialog.current?.close()}>
          {state.done || state.isBusy || !mayWrite() ? 'Close' : 'Cancel'}
        </button>
        {!state.done && mayWrite() && (
          <button
            type="button"
            class={isDestructive ? 'danger' : 'primary'}
            disabled={!perform || state.isBusy}
            onClick={() => void confirm()}
          >
            {action}
          </button>
        )}
      </footer>
    </dialog>
  )
}
