import type { ComponentType, TargetedEvent } from 'preact'
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks'
import { iso } from '../../../projections/queries/context/time.js'
import { CopyLink, type EndAt } from './permalink.js'
import { Badge } from './parts/badge.js'
import { valuesIn } from './parts/fields.js'
import { Empty, Failure } from './parts/notices.js'
import { go, linkTo, useRoute, type UrlParams, type Route, type View } from './route.js'
import { mayWrite } from './server/session.js'
import { EventView } from './views/event/event.js'
import { EventsView } from './views/events/events.js'
import { FailuresView } from './views/failures/failures.js'
import { LedgerView } from './views/ledger/ledger.js'
import { RecordView } from './views/ledger/record.js'
import { OverviewView } from './views/overview/overview.js'
import { ResourceView } from './views/resource/resource.js'
import { WhatIfView } from './views/what-if/what-if.js'

const TABS = [
  ['overview', 'Overview'],
  ['events', 'Events'],
  ['failures', 'Failures'],
  ['what-if', 'What-if'],
  ['ledger', 'Ledger'],
] as const

interface Page {
  readonly Content: ComponentType<{ query: UrlParams }>
  readonly tab: (typeof TABS)[number][0]
  /** The required URL parameter that names the page's subject. When it changes, the page's state is discarded. */
  readonly subject?: string
  /** Absent if the view cannot be asked about a past time. */
  readonly endAt?: EndAt
}

const until: EndAt = (timeMs) => ({ until: iso(timeMs) })

const PAGES: Readonly<Record<View, Page>> = {
  overview: { Content: OverviewView, tab: 'overview' },
  resource: { Content: ResourceView, tab: 'overview', subject: 'name', endAt: (timeMs) => ({ at: iso(timeMs) }) },
  events: { Content: EventsView, tab: 'events', endAt: until },
  event: { Content: EventView, tab: 'events', subject: 'id' },
  failures: { Content: FailuresView, tab: 'failures', endAt: until },
  'what-if': { Content: WhatIfView, tab: 'what-if', endAt: until },
  ledger: { Content: LedgerView, tab: 'ledger', endAt: (timeMs) => ({ before: `${timeMs + 1}-0` }) },
  record: { Content: RecordView, tab: 'ledger', subject: 'stream' },
}

const pageOf = ({ view }: Route): Page | undefined => (Object.hasOwn(PAGES, view) ? PAGES[view as View] : undefined)

const IS_EVENT_ID = /^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{20})$/i

const SearchBox = () => {
  const find = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault()
    const text = valuesIn(event.currentTarget).text?.trim() ?? ''
    event.currentTarget.reset()
    // The focus moves even if the view stays the same, so that j goes to the first result and not into this field.
    document.querySelector('main')?.focus({ preventScroll: true })
    go(IS_EVENT_ID.test(text) ? linkTo('event', { id: text }) : linkTo('events', { contains: text }))
  }
  return (
    <form class="finder" role="search" onSubmit={find}>
      <input name="text" aria-label="Find an event" placeholder="Event id, or text in an event" autocomplete="off" />
      <kbd aria-hidden>/</kbd>
    </form>
  )
}

const ErrorBoundary = ({ route }: { route: Route }) => {
  const [error, reset] = useErrorBoundary() as [Error | undefined, () => void]
  const page = pageOf(route)
  if (error) return <Failure error={new Error(`This view could not be drawn: ${error.message}`)} retry={reset} />
  if (page && (!page.subject || route.query[page.subject])) return <page.Content query={route.query} />
  return (
    <Empty title="There is no such view">
      The link may have been cut short. <a href={linkTo('overview')}>Go to the overview.</a>
    </Empty>
  )
}

export const Shell = ({ keyId }: { keyId?: string }) => {
  const route = useRoute()
  const page = pageOf(route)
  const identity = `${route.view} ${route.query[page?.subject ?? '']}`
  const main = useRef<HTMLElement>(null)
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [identity])

  return (
    <>
      <header class="bar">
        <a class="brand" href={linkTo('overview')}>
          <img src="icon.svg" alt="" width={20} height={20} />
          ledgerbus
        </a>
        <nav aria-label="Views">
          {TABS.map(([view, words]) => (
            <a href={linkTo(view)} aria-current={page?.tab === view && 'page'}>
              {words}
            </a>
          ))}
        </nav>
        <SearchBox />
        <div class="row session">
          {!mayWrite() && <Badge tone="quiet">Read-only</Badge>}
          <CopyLink query={route.query} endAt={page?.endAt} />
          {keyId !== undefined && (
            <button type="button" title={`Signed in as ${keyId}`} onClick={() => location.reload()}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary key={identity} route={route} />
      </main>
      <footer class="foot">
        Times are UTC.{' '}
        <span class="optional">
          <kbd>/</kbd> finds an event; <kbd>j</kbd> and <kbd>k</kbd> move through a list.
        </span>
      </footer>
    </>
  )
}
