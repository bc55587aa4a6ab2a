// Restores the scroll position and focus on Back and Forward. The browser's own attempt comes before a view has loaded.

interface ScrollState {
  readonly scrollY: number
  /** The link that had the focus, so that j and k go on from it. */
  readonly link?: string
}

const scrollStates = new Map<string, ScrollState>()

/** Returns a key for the current history entry. The browser keeps the key, so it is the same on returning. */
const entryName = (): string => {
  if (typeof history.state !== 'string')
    history.replaceState(`${performance.timeOrigin} ${scrollStates.size} ${performance.now()}`, '')
  return history.state as string
}

const returnTo = ({ scrollY, link }: ScrollState): MutationObserver => {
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

/** Starts tracking navigation. Call it before the first render, so that it sees each view before it is replaced. */
export const restoreScrollOnNavigation = (): void => {
  history.scrollRestoration = 'manual'
  let entry = entryName()
  let returning: MutationObserver | undefined
  addEventListener('hashchange', () => {
    const { activeElement } = document
    scrollStates.set(entry, {
      scrollY,
      link: activeElement instanceof HTMLAnchorElement ? activeElement.href : undefined,
    })
    returning?.disconnect()
    entry = entryName()
    const saved = scrollStates.get(entry)
    returning = saved && returnTo(saved)
  })
}
