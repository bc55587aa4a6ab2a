import type jsonata from 'jsonata'
import type { SyntaxPart } from '../../domain/targets/transform/expression.js'
import { BYTES_MAX, DEPTH_MAX, tooDeep, tooLarge } from './evaluator.js'

const ON_ENTRY = Symbol.for('jsonata.__evaluate_entry')
const ON_EXIT = Symbol.for('jsonata.__evaluate_exit')

const GROWING_TYPES: readonly unknown[] = ['lambda', 'transform', 'bind']
const GROWING_NAMES: readonly unknown[] = ['..', 'range', 'pad']

/** Returns whether an expression can recurse or easily grow a value. Others are spared the cost of supervision. */
export const needsSupervision = (parts: readonly SyntaxPart[]): boolean =>
  parts.some(({ type, value }) => GROWING_TYPES.includes(type) || GROWING_NAMES.includes(value))

const isCall = ({ type, isOperator }: SyntaxPart): boolean => (type === 'function' && !isOperator) || type === 'apply'

/** JSONata looks for both hooks at every step. Answering here spares it a search of the enclosing frames. */
export const leaveUnsupervised = (environment: jsonata.Environment): void => {
  const lookup = environment.lookup.bind(environment)
  environment.lookup = (name): unknown => (name === ON_ENTRY || name === ON_EXIT ? undefined : lookup(name))
}

/**
 * Follows an evaluation node by node, to limit the depth of calls and the size of strings.
 *
 * JSONata's own `stack` option will not do. It starts all the members of an object or array at once and counts each
 * as a level, so it fails a flat object of fifty fields. Here the members take turns, which makes the count a depth.
 */
export const supervise = (environment: jsonata.Environment): void => {
  /** For each node in progress, its siblings that have yet to run, in order. */
  const levels: { readonly waiting: (() => void)[]; next: number }[] = []
  let calls = 0
  // A node can be entered before the one before it has got under way only if they were started together.
  let starting = false

  const begin = (node: SyntaxPart): void => {
    starting = false
    if (isCall(node) && ++calls > DEPTH_MAX) throw tooDeep()
  }

  environment.bind(ON_ENTRY, async (node: SyntaxPart) => {
    if (starting) {
      await new Promise<void>((resume) => levels.at(-1)?.waiting.push(resume))
    } else {
      starting = true
      levels.push({ waiting: [], next: 0 })
      await Promise.resolve()
    }
    begin(node)
  })

  environment.bind(ON_EXIT, (node: SyntaxPart, _input: unknown, _environment: unknown, value: unknown) => {
    if (typeof value === 'string' && value.length > BYTES_MAX) throw tooLarge()
    if (isCall(node)) calls--
    const level = levels.at(-1)
    const sibling = level?.waiting[level.next++]
    if (sibling) sibling()
    else levels.pop()
  })
}
