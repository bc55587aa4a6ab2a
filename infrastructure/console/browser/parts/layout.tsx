import type { ComponentChildren } from 'preact'
import { useEffect } from 'preact/hooks'
import { useConnection } from '../server/connection.js'
import { number } from '../words.js'
import type { Tone } from './badge.js'

interface HeadingProps {
  readonly title: string
  /** What kind of thing the title names. */
  readonly above?: ComponentChildren
  readonly beside?: ComponentChildren
  readonly below?: ComponentChildren
  /** Actions. */
  readonly children?: ComponentChildren
}

export const Heading = ({ title, above, beside, below, children }: HeadingProps) => {
  useEffect(() => void (document.title = `${title} · ledgerbus`), [title])
  return (
    <header class="heading">
      <div>
        {above && <p class="above">{above}</p>}
        <div class="row">
          <h1>{title}</h1>
          {beside}
        </div>
        {below && <p class="below">{below}</p>}
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  )
}

interface CardProps {
  readonly title: string
  readonly tools?: ComponentChildren
  readonly children: ComponentChildren
}

export const Card = ({ title, tools, children }: CardProps) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {tools && <div class="row">{tools}</div>}
    </header>
    {children}
  </section>
)

interface StatProps {
  readonly label: string
  readonly value: number | string
  /** Applies unless the value is 0. */
  readonly tone?: Tone
  readonly children?: ComponentChildren
}

export const Stat = ({ label, value, tone, children }: StatProps) => (
  <div class="stat">
    <dt>{label}</dt>
    <dd class={`value ${value && tone ? tone : ''}`}>{typeof value === 'number' ? number(value) : value}</dd>
    {children && <dd class="detail">{children}</dd>}
  </div>
)

/** A list of labelled values. Those that are `undefined` are left out. */
export const Facts = ({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }) => (
  <dl class="facts">
    {Object.entries(facts)
      .filter(([, value]) => value !== undefined)
      .map(([label, value]) => (
        <>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </>
      ))}
  </dl>
)

/** Shows a time in UTC, as the commands do, so that everyone on an incident reads the same time. */
export const Time = ({ time }: { time: string }) => (
  <time dateTime={time} title={time}>
    <span class="date">{time.slice(0, 10)} </span>
    {time.slice(11, 19)}
    <span class="fraction">{time.slice(19, 23)}</span>
  </time>
)

export const Live = () =>
  useConnection().isLive ? <span class="live">Live</span> : <span class="live off">Not live</span>
