// Everything works by Tab and Enter. These are shortcuts.

const step = (by: number): void => {
  const links = [...document.querySelectorAll<HTMLElement>('main a.entry')]
  const at = links.findIndex((link) => link === document.activeElement)
  links[at < 0 ? 0 : at + by]?.focus()
}

const SHORTCUTS = new Map([
  ['/', () => document.querySelector<HTMLElement>('.finder input')?.focus()],
  ['j', () => step(1)],
  ['k', () => step(-1)],
])

export const followShortcut = (event: KeyboardEvent): void => {
  const isTyping = event.target instanceof Element && event.target.closest('input, textarea, select, dialog')
  const shortcut = SHORTCUTS.get(event.key)
  if (!shortcut || isTyping || event.ctrlKey || event.metaKey || event.altKey) return
  event.preventDefault()
  shortcut()
}
