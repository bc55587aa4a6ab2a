import type { Verdict } from '../../../../projections/queries/explain/verdicts.js'
import type { Health } from '../../../../projections/queries/overview/status.js'
import { OWNERS, type OwnerKind } from '../kinds.js'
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
  erased: 'warn',
  returned: 'warn',
  delivered: 'good',
  matched: 'good',
  'filtered-out': 'info',
  'not-subscribed': 'quiet',
  'no-evidence': 'quiet',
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

/** Nobody subscribes a rule or a pipe, so for those that verdict has other words. */
export const verdictInWords = (verdict: string, kind: OwnerKind = 'subscriber'): string =>
  verdict === 'not-subscribed' && kind !== 'subscriber' ? 'Not offered' : sentenceCase(verdict)

export const VerdictBadge = ({ verdict, kind }: { verdict: Verdict; kind?: OwnerKind }) => (
  <Badge tone={VERDICT_TONES[verdict]}>{verdictInWords(verdict, kind)}</Badge>
)

/** `kind` is that of whatever has the health. */
export const HealthBadge = ({ health, kind }: { health: Health; kind: OwnerKind }) => (
  <Badge tone={HEALTH_TONES[health]}>{sentenceCase(health === 'paused' ? OWNERS[kind].off : health)}</Badge>
)

/** A resource that runs may still be failing, so of those that deliver only a health is ever green. */
const STATE_TONES: Readonly<Record<string, Tone>> = {
  ACTIVE: 'good',
  COMPLETED: 'good',
  RUNNING: 'quiet',
  ENABLED: 'quiet',
  ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS: 'quiet',
  FAILED: 'bad',
}

export const StateBadge = ({ state }: { state: string }) => (
  <Badge tone={STATE_TONES[state] ?? 'warn'}>{sentenceCase(state.replace(/_WITH_.*/, ''))}</Badge>
)
