import type { ComponentChildren } from 'preact'
import type { FieldChange } from '../../../../projections/queries/history/changes.js'
import { valueInWords } from '../words.js'
import { Badge } from './badge.js'
import { Text } from './code.js'

const alikeFor = (a: readonly string[], b: readonly string[]): number => {
  const parting = a.findIndex((word, index) => word !== b[index])
  return parting < 0 ? a.length : parting
}

/** One side of a change. The part that differs is bold, since a pattern often changes by one number. */
const DiffSide = ({ text, other = text }: { text: string; other?: string }) => {
  const [words = [], others = []] = [text, other].map((each) => each.match(/[\w$]+|[^]/gu) ?? [])
  const start = alikeFor(words, others)
  const end = words.length - alikeFor(words.slice(start).reverse(), others.slice(start).reverse())
  const between = (from: number, to?: number) => <Text text={words.slice(from, to).join('')} />
  return (
    <>
      {between(0, start)}
      <b>{between(start, end)}</b>
      {between(end)}
    </>
  )
}

/** Evidence from AWS may lack a side of a change, which must not then read as an addition or a removal. */
const UNKNOWNS = { from: 'Unknown before', to: 'Unknown after', both: 'Sent, and hidden by CloudTrail' }

export const Changes = <Change extends FieldChange>(props: {
  changes: readonly Change[]
  noteOn?: (change: Change) => ComponentChildren
}) => (
  <ul class="changes">
    {props.changes.map((change) => {
      const [from, to] = [change.from, change.to].map((value) =>
        value === undefined ? undefined : valueInWords(value),
      )
      return (
        <li>
          <div class="row">
            <code>
              <Text text={change.path} />
            </code>
            {change.silentReset && <Badge tone="warn">Silent reset</Badge>}
            {change.unknown && <Badge tone="quiet">{UNKNOWNS[change.unknown]}</Badge>}
            {props.noteOn?.(change)}
          </div>
          {from !== undefined && (
            <del>
              <DiffSide text={from} other={to} />
            </del>
          )}
          {to !== undefined && (
            <ins>
              <DiffSide text={to} other={from} />
            </ins>
          )}
          {change.silentReset && <p class="muted">The request left this field out, and so reset it.</p>}
        </li>
      )
    })}
  </ul>
)
