// The button and the dialog that preview and confirm an erasure.
import { useState } from 'preact/hooks'
import type { Erased, EraseRequest } from '../../../../../projections/queries/erasure/erase.js'
import { Confirm, type Done } from '../../parts/confirm.js'
import { Notes, QueryResult } from '../../parts/notices.js'
import { ask } from '../../server/api.js'
import { mayWrite } from '../../server/session.js'
import { useQuery } from '../../server/use-query.js'
import { counted, number } from '../../words.js'

type Chosen = Omit<EraseRequest, 'reason' | 'dryRun'>

const eventsIn = ({ selected, copies }: Erased): string =>
  counted(selected, 'event') + (copies > 0 ? ` and ${number(copies)} ${copies === 1 ? 'copy' : 'copies'}` : '')

const EraseDialog = ({ request, onClose }: { request: Chosen; onClose: () => void }) => {
  const [reason, setReason] = useState('')
  const [vacuum, setVacuum] = useState(false)
  const preview = useQuery('erase', { ...request, reason: '…', dryRun: true })
  const selected = preview.answer?.selected
  const erase = async (): Promise<Done> => {
    const answer = await ask('erase', { ...request, reason: reason.trim(), vacuum })
    const words = answer.isComplete
      ? `Erased ${eventsIn(answer)}.`
      : `The erasure of ${eventsIn(answer)} is recorded, but it is not complete.`
    return { tone: answer.isComplete ? 'good' : 'bad', words, warnings: [...answer.remains, ...answer.notes] }
  }
  return (
    <Confirm
      title="Erase"
      action={selected ? `Erase ${counted(selected, 'event')}` : 'Erase'}
      isDestructive
      perform={selected && reason.trim() ? erase : undefined}
      onClose={onClose}
    >
      <QueryResult asked={preview} doing="Choosing the events">
        {(answer) =>
          answer.selected === 0 ? (
            <p>There is nothing to erase.</p>
          ) : (
            <>
              <p>
                The contents of <strong>{eventsIn(answer)}</strong> would be erased from <strong>{answer.bus}</strong>{' '}
                and its archives, whenever they were published, and would be sent nowhere. This cannot be undone.
              </p>
              <Notes tone="warn" notes={[...answer.remains, ...answer.notes]} />
              <label class="field wide">
                <span>Reason, which is kept for ever</span>
                <input value={reason} maxLength={512} onInput={({ currentTarget }) => setReason(currentTarget.value)} />
              </label>
              <label>
                <input type="checkbox" checked={vacuum} onChange={() => setVacuum(!vacuum)} />
                Also write a large SQLite file anew, which rules out stray copies and pauses the server
              </label>
            </>
          )
        }
      </QueryResult>
    </Confirm>
  )
}

/** An open dialog stays when the offer ends, so that it can still say what was done. */
export const EraseButton = ({ request, isOffered = true }: { request: Chosen; isOffered?: boolean }) => {
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      {isOffered && mayWrite() && (
        <button type="button" onClick={() => setOpen(true)}>
          Erase…
        </button>
      )}
      {isOpen && <EraseDialog request={request} onClose={() => setOpen(false)} />}
    </>
  )
}
