// The configuration as of a moment: the call that made it so, and how it differs from now.
import type { Shown } from '../../../../../projections/investigations/history/show.js'
import { Changes } from '../../parts/changes.js'
import { Field, QueryForm } from '../../parts/fields.js'
import { Card, Facts, Time } from '../../parts/layout.js'
import { Answered } from '../../parts/states.js'
import { linkWith } from '../../route.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted } from '../../words.js'
import { Configuration } from './configuration.js'
import { changeAt, type Change } from './history.js'

/** The first sets every field, and so singles out none. */
const changedBy = (change?: Change) => (!change || change.number === 1 ? [] : change.changes)

const Call = ({ change }: { change: Change }) => {
  const { number, summary, time, operation, caller } = change
  const changes = changedBy(change)
  const signature = caller?.verified ? 'signature verified' : 'signature not verified'
  return (
    <section class="stack padded" aria-label="The last change">
      <h3 class="row">
        <span class="pin">{number}</span>
        {summary}
      </h3>
      <Facts
        facts={{
          When: <Time time={time} />,
          Caller: caller && `${caller.keyLabel}, of account ${caller.account}, ${signature}`,
          Call: (
            <>
              {operation} <code class="muted">{caller?.requestId}</code>
            </>
          ),
        }}
      />
      {changes.length > 0 && <Changes changes={changes} />}
    </section>
  )
}

const Then = ({ now, at, change }: { now: Shown; at: string; change?: Change }) => {
  const then = useAnswer('show', { resource: now.arn, at })
  const since = useAnswer('diff', { resource: now.arn, from: at })
  const differences = since.answer?.changes ?? []
  return (
    <Answered asked={then}>
      {(shown) => (
        <div>
          {differences.length > 0 && (
            <details class="padded">
              <summary>{counted(differences.length, 'field')} changed between then and now</summary>
              <Changes
                changes={differences}
                noteOn={({ lastChange }) => lastChange && <span class="muted">by {lastChange.by}</span>}
              />
            </details>
          )}
          <Configuration shown={shown} changed={changedBy(change)} />
        </div>
      )}
    </Answered>
  )
}

export const MomentCard = ({ now, at, changes }: { now: Shown; at?: string; changes: readonly Change[] }) => {
  const change = changeAt(changes, at)
  const control = (
    <QueryForm class="row as-of">
      <Field label="As of" name="at" value={at} placeholder="now" />
      {at && (
        <a class="button" href={linkWith({ at: '' })}>
          Now
        </a>
      )}
    </QueryForm>
  )
  return (
    <Card title="Configuration" tools={control}>
      {change && <Call change={change} />}
      {at ? <Then now={now} at={at} change={change} /> : <Configuration shown={now} changed={changedBy(change)} />}
    </Card>
  )
}
