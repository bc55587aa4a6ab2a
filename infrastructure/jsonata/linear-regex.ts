import { LRUCache } from 'lru-cache'
import { RE2JS, type Matcher } from 're2js'
import { REGEX_FEATURES } from '../../domain/targets/transform/expression.js'
import { compiledSize } from './evaluator.js'

const CACHED_CHARACTERS_MAX = 32 * 1024

const programs = new LRUCache<string, RE2JS>({
  maxSize: CACHED_CHARACTERS_MAX,
  sizeCalculation: compiledSize,
  memoMethod: (flagsAndSource) => {
    const slash = flagsAndSource.indexOf('/')
    const regex = new RegExp(flagsAndSource.slice(slash + 1), flagsAndSource.slice(0, slash))
    return RE2JS.compile(RE2JS.translateRegExp(regex), REGEX_FEATURES)
  },
})

/** The part of `RegExp` that JSONata uses, on an engine that never backtracks. */
export class LinearRegex {
  lastIndex = 0
  readonly #program: RE2JS
  // The matcher is reused within one text. Otherwise a lookbehind would rescan the text for every match.
  #search: { readonly text: string; readonly matcher: Matcher } | undefined

  constructor({ flags, source }: RegExp) {
    this.#program = programs.memo(`${flags}/${source}`)
  }

  exec(subject: unknown): ((string | undefined)[] & { index: number }) | null {
    const text = String(subject)
    if (this.#search?.text !== text) this.#search = { text, matcher: this.#program.matcher(text) }
    const { matcher } = this.#search
    if (this.lastIndex > text.length || !matcher.find(this.lastIndex)) return null
    this.lastIndex = matcher.end()
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined)
    return Object.assign(groups, { index: matcher.start() })
  }
}
