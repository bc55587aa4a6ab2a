// The configuration as of a moment: the call that made it so, and how it differs from now.
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { Changes } from '../../parts/changes.js'
import { Card, Facts, Time } from '../../parts/layout.js'
import { counted } from '../../words.js'
import { Configuration } from './configuration.js'
import { changeAt, type Change } from './history.js'
import type { Page } from './page.js'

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

export const MomentCard = ({
  shown,
  differences,
  changes,
}: Pick<Page, 'differences'> & { shown: Shown; changes: readonly Change[] }) => {
  const change = changeAt(changes, shown.at)
  return (
    <Card title="Configuration">
      {change && <Call change={change} />}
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
    </Card>
  )
}
