import type { Choice } from '../../../../../projections/queries/undelivered/choosing.js'
import { Confirm } from '../../parts/confirm.js'
import { Answered } from '../../parts/states.js'
import { ask } from '../../server/questions.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted } from '../../words.js'
import { ALREADY_DONE, ChosenEvents } from './redrive.js'

/** The request must choose the same events both times, as for a redrive. */
export const DismissDialog = ({ request, onClose }: { request: Choice; onClose: () => void }) => {
  const preview = useAnswer('dismiss', { ...request, dryRun: true })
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
      <Answered asked={preview} doing="Choosing the events">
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
      </Answered>
    </Confirm>
  )
}
