// What became of an event for one subscriber, target or pipe, step by step.
import { useState } from 'preact/hooks'
import { unverifiedAmong, unverifiedInWords } from '../../../../../projections/queries/context/callers.js'
import { sentencesNotIn } from '../../../../../projections/queries/context/wording.js'
import type {
  Explanation,
  Judgement,
  SubscriberOutcome,
  Step,
} from '../../../../../projections/queries/explain/answer.js'
import type { OwnerKind } from '../../kinds.js'
import { VERDICT_TONES, VerdictBadge, type Tone } from '../../parts/badge.js'
import { Changes } from '../../parts/changes.js'
import { Code, Text } from '../../parts/code.js'
import { Card, Time } from '../../parts/layout.js'
import { Notes, Notice } from '../../parts/notices.js'
import { linkTo } from '../../route.js'
import { duration, escapeLines, sentenceCase } from '../../words.js'
import { RedriveButton } from '../failures/dialogs.js'
import { Exchange } from './exchange.js'
import { MissedFilters } from './mismatch.js'

const LETTER_TONES = { written: 'good', retrying: 'warn', lost: 'bad' } as const

const lookOf = (step: Step): readonly [title: string, tone: Tone] => {
  switch (step.type) {
    case 'attempt':
      return [`Attempt ${step.number}`, step.code ? 'bad' : 'good']
    case 'ended':
      return [sentenceCase(step.end), VERDICT_TONES[step.end]]
    case 'not-matched':
    case 'changed':
    case 'observed':
    case 'redriven':
    case 'dismissed':
      return [sentenceCase(step.type), 'info']
    case 'dead-letter':
      return ['Dead letter', LETTER_TONES[step.outcome]]
    case 'crashed':
    case 'taken-over':
    case 'restarted':
      return [sentenceCase(step.type), 'warn']
    case 'wait':
      return ['Waited', 'quiet']
    case 'published':
      return [step.eventId ? 'Read' : 'Published', 'quiet']
    case 'matched':
      return [sentenceCase(step.type), 'quiet']
  }
}

/** Returns a step's text, without what its title or the diff below it already says. */
const wordsAfter = (title: string, step: Step): string => {
  if (step.type === 'changed' && step.changes.length > 0) return step.text.split(': ')[0] ?? ''
  return step.text.startsWith(`${title} `) ? step.text.slice(title.length + 1) : step.text
}

interface StepProps {
  readonly step: Step
  readonly explanation: Explanation
  readonly isLastAttempt: boolean
}

const StepItem = ({ step, explanation: { event, record, bodies }, isLastAttempt }: StepProps) => {
  const [title, tone] = lookOf(step)
  // An event may have 186 attempts, so each is drawn only when opened.
  const [isOpen, setOpen] = useState(isLastAttempt)
  const afterMs = Date.parse(step.time) - Date.parse(record?.reads[0]?.time ?? event.time)
  const line = (
    <>
      <strong>{title}</strong>
      <span class="words">
        <Text text={wordsAfter(title, step)} />
      </span>
      <span class="when">
        {afterMs > 0 && `+${duration(afterMs)} · `}
        <Time time={step.time} />
      </span>
    </>
  )
  return (
    <li class={tone}>
      {step.type === 'attempt' ? (
        <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary class="step">{line}</summary>
          {isOpen && <Exchange attempt={step} bodies={bodies} />}
        </details>
      ) : (
        <div class="step">{line}</div>
      )}
      {step.type === 'observed' && (step.input ?? step.response) !== undefined && (
        <div class="columns exchange">
          {Object.entries({ Input: step.input, Response: step.response }).map(
            ([heading, text]) =>
              text !== undefined && (
                <section class="stack" aria-label={heading}>
                  <h3>{heading}</h3>
                  <Code text={text} />
                </section>
              ),
          )}
        </div>
      )}
      {step.type === 'changed' && step.changes.length > 0 && <Changes changes={step.changes} />}
    </li>
  )
}

const Reason = ({ judgement: { verdict, reason }, kind = 'rule' }: { judgement: Judgement; kind?: OwnerKind }) => (
  <p class="reason">
    <VerdictBadge verdict={verdict} kind={kind} /> <Text text={reason} />
  </p>
)

/** What AWS recorded is kept apart from what our matcher makes of the rule, so that neither passes for the other. */
const Evidence = ({ outcome: { observed, computed, disagrees, reason } }: { outcome: SubscriberOutcome }) => (
  <>
    <div class="columns">
      <section class="stack" aria-label="Observed">
        <h3>Observed on AWS</h3>
        <Reason
          judgement={observed ?? { verdict: 'no-evidence', reason: 'Nothing that was imported says what AWS did.' }}
        />
      </section>
      <section class="stack" aria-label="Computed">
        <h3>Computed here</h3>
        {computed ? <Reason judgement={computed} /> : <p class="muted">Too little is known to try the pattern.</p>}
      </section>
    </div>
    <Notes
      tone={disagrees && 'warn'}
      notes={[sentencesNotIn(`Observed: ${observed?.reason} Computed: ${computed?.reason}`, reason).join(' ')].filter(
        Boolean,
      )}
    />
  </>
)

export const outcomeName = ({ name, targetId }: SubscriberOutcome): string =>
  targetId === undefined ? name : `${name}/${targetId}`

export const Journey = ({ outcome, explanation }: { outcome: SubscriberOutcome; explanation: Explanation }) => {
  const { kind, targetId, arn, reference, imported, reason, miss, waits = [], timeline } = outcome
  const { event } = explanation
  const lastAttempt = timeline.findLast(({ type }) => type === 'attempt')
  const unverified = unverifiedInWords(unverifiedAmong(timeline.map(({ caller }) => caller)))
  const tools = (
    <>
      <a
        class="button"
        href={linkTo('resource', {
          name: reference,
          kind: targetId === undefined || imported ? kind : 'rule-target',
          at: event.time,
        })}
      >
        Configuration then
      </a>
      <a
        class="button"
        href={linkTo('what-if', { subscriber: miss && targetId !== undefined && !imported ? arn : reference })}
      >
        What-if
      </a>
      <RedriveButton
        request={{ subscriber: reference, ids: [event.id] }}
        kind={kind}
        isOffered={outcome.redrivableUntil !== undefined}
      />
    </>
  )
  return (
    <Card title={`Journey ${kind === 'pipe' ? 'through' : 'to'} ${escapeLines(outcomeName(outcome))}`} tools={tools}>
      <div class="stack padded">
        {(outcome.observed ?? outcome.computed) ? (
          <Evidence outcome={outcome} />
        ) : (
          <Reason judgement={outcome} kind={kind} />
        )}
        {waits
          .filter(({ text, eventId }) => eventId ?? !reason.includes(text))
          .map(({ text, eventId }) => (
            <Notice tone="warn">
              <Text text={text} />{' '}
              {eventId && <a href={linkTo('event', { id: eventId, subscriber: reference })}>See that event.</a>}
            </Notice>
          ))}
        {miss && <MissedFilters miss={miss} event={event} reason={reason} />}
      </div>
      <ol class="steps padded">
        {timeline.map((step) => (
          <StepItem
            key={step.time + step.text}
            step={step}
            explanation={explanation}
            isLastAttempt={step === lastAttempt}
          />
        ))}
      </ol>
      {unverified && (
        <p class="padded muted">
          <Text text={unverified} />
        </p>
      )}
    </Card>
  )
}
