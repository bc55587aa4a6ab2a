// All of a view's state is in its URL. It is in the fragment, so what people search for reaches no proxy's log.
import { useEffect, useState } from 'preact/hooks'
import { askAgain } from './server/use-answer.js'

export type View = 'overview' | 'resource' | 'events' | 'event' | 'what-if' | 'failures' | 'ledger' | 'record'

export type Query = Readonly<Record<string, string | undefined>>

export interface Route {
  readonly view: string
  readonly query: Query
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

export const linkTo = (view: View, query: Query = {}): string => hashOf({ view, query })

/** This view, with some of its query changed. */
export const linkWith = (changes: Query): string => {
  const { view, query } = currentRoute()
  return hashOf({ view, query: { ...query, ...changes } })
}

/** Someone who sends a form a second time wants the answer as it is now. */
export const go = (link: string): void => (link === linkWith({}) ? askAgain() : location.assign(link))

/** For a control that changes many times a second, and would fill the history. */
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
