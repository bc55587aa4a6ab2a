import type { Verdict } from '../../../../projections/queries/explain/verdicts.js'
import type { Health } from '../../../../projections/queries/overview/status.js'
import { sentenceCase } from '../words.js'

export type Tone = 'bad' | 'warn' | 'good' | 'info' | 'quiet'

export const VERDICT_TONES: Readonly<Record<Verdict, Tone>> = {
  'dead-lettered': 'bad',
  dropped: 'bad',
  expired: 'bad',
  retrying: 'warn',
  waiting: 'warn',
  skipped: 'warn',
  abandoned: 'warn',
  delivered: 'good',
  matched: 'good',
  'filtered-out': 'info',
  'not-subscribed': 'quiet',
}

const HEALTH_TONES: Readonly<Record<Health, Tone>> = {
  failing: 'bad',
  blocked: 'bad',
  retrying: 'warn',
  behind: 'warn',
  paused: 'info',
  healthy: 'good',
}

export const Badge = ({ tone, children }: { tone: Tone; children: string }) => (
  <span class={`badge ${tone}`}>{children}</span>
)

export const VerdictBadge = ({ verdict }: { verdict: Verdict }) => (
  <Badge tone={VERDICT_TONES[verdict]}>{sentenceCase(verdict)}</Badge>
)

export const HealthBadge = ({ health }: { health: Health }) => (
  <Badge tone={HEALTH_TONES[health]}>{sentenceCase(health)}</Badge>
)
