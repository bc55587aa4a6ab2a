// Back and Forward return to where the reader was. The browser cannot do that itself, because a view loads after it has tried.

interface Place {
  readonly scrollY: number
  /** The link that had the focus, so that j and k go on from it. */
  readonly link?: string
}

const places = new Map<string, Place>()

/** Names the current entry of the browser's history, which keeps the name for when the reader returns. */
const entryName = (): string => {
  if (typeof history.state !== 'string')
    history.replaceState(`${performance.timeOrigin} ${places.size} ${performance.now()}`, '')
  return history.state as string
}

const returnTo = ({ scrollY, link }: Place): MutationObserver => {
  const observer = new MutationObserver(() => {
    if (document.querySelector('main [aria-busy="true"]')) return
    observer.disconnect()
    const links = [...document.querySelectorAll<HTMLAnchorElement>('main a')]
    links.find(({ href }) => href === link)?.focus({ preventScroll: true })
    scrollTo(0, scrollY)
  })
  observer.observe(document.body, { subtree: true, childList: true, attributes: true })
  return observer
}

/** Call it before the first view is drawn, so that it sees each view before the next replaces it. */
export const keepPlaces = (): void => {
  history.scrollRestoration = 'manual'
  let entry = entryName()
  let returning: MutationObserver | undefined
  addEventListener('hashchange', () => {
    const { activeElement } = document
    places.set(entry, { scrollY, link: activeElement instanceof HTMLAnchorElement ? activeElement.href : undefined })
    returning?.disconnect()
    entry = entryName()
    const place = places.get(entry)
    returning = place && returnTo(place)
  })
}
