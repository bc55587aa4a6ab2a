import type { ComponentChildren } from 'preact'
import type { Damage } from '../../../../projections/queries/readers/damage.js'
import { linkTo } from '../route.js'
import { Refused } from '../server/api.js'
import { SILENCE_MS, useConnection } from '../server/connection.js'
import { refreshAll, type QueryState } from '../server/use-query.js'
import { sentenceCase, escapeLines } from '../words.js'
import { Badge, type Tone } from './badge.js'

export const Notice = ({ tone = 'quiet', children }: { tone?: Tone; children: ComponentChildren }) => (
  <div class={`notice ${tone}`}>{children}</div>
)

export const Notes = ({ notes, tone }: { notes: readonly string[]; tone?: Tone }) => (
  <>
    {notes.map((note) => (
      <Notice tone={tone}>{escapeLines(note)}</Notice>
    ))}
  </>
)

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
)

export const Failure = ({ error, retry }: { error: Error; retry?: () => void }) => (
  <div class="notice bad failure" role="alert">
    <span>{escapeLines(error.message)}</span>
    {retry && !(error instanceof Refused) && (
      <button type="button" onClick={retry}>
        Try again
      </button>
    )}
  </div>
)

/** Warns that the server is not answering. It covers the whole page, since a write or a sign-in can hang too. */
export const SilentServerBanner = () =>
  useConnection().isSilent && (
    <div class="notice bad failure silence" role="alert">
      <span>
        The server at {location.host} does not answer: it has been silent for over {SILENCE_MS / 1000} seconds. What is
        shown may be out of date.
      </span>
      <button type="button" onClick={refreshAll}>
        Ask again
      </button>
    </div>
  )

interface QueryResultProps<Answer> {
  readonly asked: QueryState<Answer>
  /** What is being done, such as "Searching". */
  readonly doing?: string
  readonly children: (answer: Answer) => ComponentChildren
}

/** Renders a query's answer, progress or error. If a live query fails, its last answer stays under the error. */
export const QueryResult = <Answer,>({ asked, doing = 'Loading', children }: QueryResultProps<Answer>) => {
  const { answer, error, isLoading, progress, retry } = asked
  const { isSilent } = useConnection()
  return (
    <div class="answered" aria-busy={isLoading}>
      {error && <Failure error={error} retry={retry} />}
      {isLoading && (answer === undefined || progress !== undefined) && (
        <div class="loading" role="status">
          <span>{isSilent ? 'The server does not answer. Still waiting' : doing}…</span>
          {progress !== undefined && <progress value={progress} aria-label={doing} />}
        </div>
      )}
      {answer !== undefined && children(answer)}
    </div>
  )
}

export const DamageBadge = ({ damage }: { damage: Damage | undefined }) =>
  damage && <Badge tone="bad">{sentenceCase(damage.problem)}</Badge>

/** Shows one notice for each damaged record that an answer rests on. */
export const DamageNotices = ({ damage = [] }: { damage?: readonly Damage[] }) => (
  <>
    {damage.map(({ stream, revision, summary }) => (
      <Notice tone="bad">
        {summary} <a href={linkTo('record', { stream, revision: String(revision) })}>See the record</a>
      </Notice>
    ))}
  </>
)
