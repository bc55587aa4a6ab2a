import { textKey, type Tables } from '../tables/tables.js'

/** The sequence numbers at a group's ends. `lastOfHistory` is set while the group begins with a replay's deliveries. */
interface Group {
  readonly first: number
  readonly last: number
  readonly lastOfHistory?: number
}

/** A delivery's neighbours in its group. */
type Link = readonly [previous: number | null, next: number | null]

/** The order of one subscriber's open deliveries within each FIFO group. It is a linked list, so nothing is searched. */
export const createFifoGroups = (tables: Tables, subscriberId: string) => {
  const groups = tables.paged<string, Group>(`lines/${subscriberId}`)
  const links = tables.dense<Link>(`links/${subscriberId}`)

  const setNext = (sequence: number | null, next: number | null): void => {
    if (sequence !== null) links.set(sequence, [links.get(sequence)![0], next])
  }

  const setPrevious = (sequence: number | null, previous: number | null): void => {
    if (sequence !== null) links.set(sequence, [previous, links.get(sequence)![1]])
  }

  return {
    firstOf: (group: string): number | undefined => groups.get(textKey(group))?.first,
    nextAfter: (sequence: number): number | undefined => links.get(sequence)?.[1] ?? undefined,

    /** Adds a delivery at the back of its group, or behind the last of a replay's. Returns its neighbours. */
    join(group: string, sequence: number, isReplay: boolean): Link {
      const key = textKey(group)
      const ends = groups.get(key)
      const previous = (isReplay ? ends?.lastOfHistory : ends?.last) ?? null
      const next = (previous === null ? ends?.first : links.get(previous)![1]) ?? null
      const link: Link = [previous, next]
      links.set(sequence, link)
      setNext(previous, sequence)
      setPrevious(next, sequence)
      groups.set(key, {
        first: previous === null ? sequence : ends!.first,
        last: next === null ? sequence : ends!.last,
        lastOfHistory: isReplay ? sequence : ends?.lastOfHistory,
      })
      return link
    },

    /** Removes a delivery from its group, and returns the neighbours that it had. */
    leave(group: string, sequence: number): Link {
      const key = textKey(group)
      const { first, last, lastOfHistory } = groups.get(key)!
      const link = links.get(sequence)!
      const [previous, next] = link
      links.delete(sequence)
      setNext(previous, next)
      setPrevious(next, previous)
      if (first === last) groups.delete(key)
      else
        groups.set(key, {
          first: previous === null ? next! : first,
          last: next === null ? previous! : last,
          lastOfHistory: lastOfHistory === sequence ? (previous ?? undefined) : lastOfHistory,
        })
      return link
    },
  }
}
