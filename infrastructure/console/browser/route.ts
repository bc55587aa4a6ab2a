// All of a view's state is in its URL. It is in the fragment, so what people search for reaches no proxy's log.
import { useEffect, useState } from 'preact/hooks'
import { refreshAll } from './server/use-query.js'

export type View = 'overview' | 'resource' | 'events' | 'event' | 'what-if' | 'failures' | 'ledger' | 'record'

export type UrlParams = Readonly<Record<string, string | undefined>>

export interface Route {
  readonly view: string
  readonly query: UrlParams
}

const currentRoute = (): Route => {
  const [, view, search] = /^#?\/?([^?]*)\??(.*)/s.exec(location.hash) ?? []
  return {
    view: view || 'overview',
    query: Object.fromEntries([...new URLSearchParams(search)].filter(([, value]) => value)),
  }
}

const hashOf = ({ view, query }: Route): string => {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []))
  // Names and times read better with these left as they are.
  const search = String(new URLSearchParams(given)).replace(/%2F|%3A/g, decodeURIComponent)
  return `#/${view}${search && `?${search}`}`
}

export const linkTo = (view: View, query: UrlParams = {}): string => hashOf({ view, query })

/** Returns a link to the current view, with some of its parameters changed. */
export const linkWith = (changes: UrlParams): string => {
  const { view, query } = currentRoute()
  return hashOf({ view, query: { ...query, ...changes } })
}

/** Navigates to a link. If it is the current one the page is refreshed, since the user wants the latest answer. */
export const go = (link: string): void => (link === linkWith({}) ? refreshAll() : location.assign(link))

/** Navigates without adding a history entry, for a control that changes many times a second. */
export const goInPlace = (link: string): void => location.replace(link)

export const useRoute = (): Route => {
  const [route, setRoute] = useState(currentRoute)
  useEffect(() => {
    const follow = () => setRoute(currentRoute())
    addEventListener('hashchange', follow)
    follow()
    return () => removeEventListener('hashchange', follow)
  }, [])
  return route
}
