import type { Damage } from '../../../../projections/queries/readers/damage.js'
import { linkTo } from '../route.js'
import { sentenceCase } from '../words.js'
import { Badge } from './badge.js'
import { Notice } from './states.js'

export const DamageBadge = ({ damage }: { damage: Damage | undefined }) =>
  damage && <Badge tone="bad">{sentenceCase(damage.problem)}</Badge>

/** For an answer that rests on damaged records. */
export const DamageNotices = ({ damage = [] }: { damage?: readonly Damage[] }) => (
  <>
    {damage.map(({ stream, revision, summary }) => (
      <Notice tone="bad">
        {summary} <a href={linkTo('record', { stream, revision: String(revision) })}>See the record</a>
      </Notice>
    ))}
  </>
)
