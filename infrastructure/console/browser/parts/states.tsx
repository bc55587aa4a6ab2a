import type { ComponentChildren } from 'preact'
import { SILENCE_MS, useConnection } from '../server/connection.js'
import { Refused } from '../server/questions.js'
import { askAgain, type Asked } from '../server/use-answer.js'
import { spelledOut } from '../words.js'
import type { Tone } from './badge.js'

export const Notice = ({ tone = 'quiet', children }: { tone?: Tone; children: ComponentChildren }) => (
  <div class={`notice ${tone}`}>{children}</div>
)

export const Notes = ({ notes, tone }: { notes: readonly string[]; tone?: Tone }) => (
  <>
    {notes.map((note) => (
      <Notice tone={tone}>{spelledOut(note)}</Notice>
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
    <span>{spelledOut(error.message)}</span>
    {retry && !(error instanceof Refused) && (
      <button type="button" onClick={retry}>
        Try again
      </button>
    )}
  </div>
)

/** It is for the whole page, since a write or a sign-in can hang as a view can. */
export const Silence = () =>
  useConnection().isSilent && (
    <div class="notice bad failure silence" role="alert">
      <span>
        The server at {location.host} does not answer: it has been silent for over {SILENCE_MS / 1000} seconds. What is
        shown may be out of date.
      </span>
      <button type="button" onClick={askAgain}>
        Ask again
      </button>
    </div>
  )

interface AnsweredProps<Answer> {
  readonly asked: Asked<Answer>
  /** What is being done, such as "Searching". */
  readonly doing?: string
  readonly children: (answer: Answer) => ComponentChildren
}

/** An answer, or the wait for it, or why there is none. A live one that fails stays, under the failure. */
export const Answered = <Answer,>({ asked, doing = 'Loading', children }: AnsweredProps<Answer>) => {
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
