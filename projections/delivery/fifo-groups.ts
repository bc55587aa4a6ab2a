import { textKey, type Tables } from '../tables/tables.js'

/** Sequence numbers. `lastOfHistory` is set while the line begins with deliveries that a replay put in front. */
interface Line {
  readonly first: number
  readonly last: number
  readonly lastOfHistory?: number
}

/** A delivery's neighbours in its line. */
type Link = readonly [previous: number | null, next: number | null]

/** The order of one subscriber's open deliveries within each FIFO group. It is a linked list, so nothing is searched. */
export const createFifoGroups = (tables: Tables, subscriberId: string) => {
  const lines = tables.paged<string, Line>(`lines/${subscriberId}`)
  const links = tables.dense<Link>(`links/${subscriberId}`)

  const setNext = (sequence: number | null, next: number | null): void => {
    if (sequence !== null) links.set(sequence, [links.get(sequence)![0], next])
  }

  const setPrevious = (sequence: number | null, previous: number | null): void => {
    if (sequence !== null) links.set(sequence, [previous, links.get(sequence)![1]])
  }

  return {
    firstOf: (group: string): number | undefined => lines.get(textKey(group))?.first,
    nextAfter: (sequence: number): number | undefined => links.get(sequence)?.[1] ?? undefined,

    /** Joins at the back, or at the back of the history. Says who is then on either side. */
    join(group: string, sequence: number, isHistory: boolean): Link {
      const key = textKey(group)
      const line = lines.get(key)
      const previous = (isHistory ? line?.lastOfHistory : line?.last) ?? null
      const next = (previous === null ? line?.first : links.get(previous)![1]) ?? null
      const link: Link = [previous, next]
      links.set(sequence, link)
      setNext(previous, sequence)
      setPrevious(next, sequence)
      lines.set(key, {
        first: previous === null ? sequence : line!.first,
        last: next === null ? sequence : line!.last,
        lastOfHistory: isHistory ? sequence : line?.lastOfHistory,
      })
      return link
    },

    /** Says who was on either side. */
    leave(group: string, sequence: number): Link {
      const key = textKey(group)
      const { first, last, lastOfHistory } = lines.get(key)!
      const link = links.get(sequence)!
      const [previous, next] = link
      links.delete(sequence)
      setNext(previous, next)
      setPrevious(next, previous)
      if (first === last) lines.delete(key)
      else
        lines.set(key, {
          first: previous === null ? next! : first,
          last: next === null ? previous! : last,
          lastOfHistory: lastOfHistory === sequence ? (previous ?? undefined) : lastOfHistory,
        })
      return link
    },
  }
}
