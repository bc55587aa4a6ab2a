// Evaluates CloudFormation's intrinsic functions. A mistake is a value like any other, so that evaluation goes on and
// every mistake is found, and so that one in a branch that no request needs does no harm.
import { Buffer } from 'node:buffer'
import { startOf } from '../../support/excerpt.js'
import { parseError } from '../../support/parse-error.js'
import {
  at,
  derived,
  doubtsOf,
  isInDoubt,
  isNull,
  itemsOf,
  scalar,
  standInFrom,
  textOf,
  toJsonText,
  wrong,
} from '../node.js'
import type { List, Mapping, Node, Scalar } from '../node.js'
import { MASK } from '../set-up.js'

const DEPTH_MAX = 128
const TEXT_LENGTH_MAX = 2 ** 20
const COST_MAX = 1_000_000
const CHARACTERS_PER_COST = 32

/** Bounds the work of one reading. Aliases and references can make a small file stand for an enormous one. */
export class Budget {
  depth = 0
  #cost = 0

  /** Counts values and their text. When the budget is spent it throws, for `tryParse` to catch. */
  spend(characters: number, values = 1): void {
    this.#cost += values + characters / CHARACTERS_PER_COST
    if (this.#cost > COST_MAX) parseError(`The templates expand to more than ${COST_MAX} values.`)
  }
}

/** What the functions look up in their stack. `undefined` is `AWS::NoValue`. */
export interface Scope {
  readonly file: string
  readonly mappings: Node | undefined
  /** Whether `Ref` takes the name. Some that SAM adds have a dot, and so look like an attribute. */
  hasResource(name: string): boolean
  ref(name: string, line: number): Node | undefined
  attribute(logicalId: string, attribute: string, line: number): Node | undefined
  condition(name: string, line: number): Scalar
  importValue(name: Scalar): Node | undefined
  stackOutput(stack: string, output: string, region: string | undefined, line: number): Node | undefined
}

/** How each function is written, for the message about one that is written otherwise. */
const FORMS = {
  Ref: 'a name',
  'Fn::GetAtt': '[logical id, attribute]',
  'Fn::Sub': 'text, or [text, variables]',
  'Fn::Join': '[delimiter, list of texts]',
  'Fn::Split': '[delimiter, text]',
  'Fn::Select': '[index, list], with an index that the list has',
  'Fn::If': '[condition, value if true, value if false]',
  'Fn::Equals': '[value, value]',
  'Fn::And': 'a list of conditions',
  'Fn::Or': 'a list of conditions',
  'Fn::Not': '[condition]',
  'Fn::FindInMap': '[map, first key, second key]',
  'Fn::Base64': 'text',
  'Fn::ImportValue': "an export's name",
  'Fn::GetStackOutput': 'StackName and OutputName',
  'Fn::ToJsonString': 'a map or a list',
  'Fn::Length': 'a list',
}
type FunctionName = keyof typeof FORMS

export const isMacro = (key: string): boolean => key === 'Fn::Transform' || key.startsWith('Fn::ForEach')

export const TO_EXPAND = 'Give the template that `aws cloudformation get-template --template-stage Processed` prints.'

/** CloudFormation has read `True` as a boolean before it compares it or passes it on as text. */
export const comparable = ({ text, literal }: Scalar): string => (literal === text.toLowerCase() ? literal : text)

export const quoted = ({ text, secrets }: Scalar): string => (secrets ? MASK : `'${startOf(text, 128)}'`)

/** A choice cannot be made with a stand-in, so whatever it depends on must be supplied. */
export const undecided = (condition: Scalar, line: number): Scalar => ({
  ...scalar('', line),
  caveats: doubtsOf(condition).map((doubt) =>
    doubt.reason === 'error'
      ? doubt
      : { reason: 'error', message: `A condition cannot be decided. ${doubt.message}`, remedy: doubt.remedy },
  ),
})

const isScalar = (node: Node | undefined): node is Scalar => node?.kind === 'scalar'

const firstDot = (text: string): [string, string] | undefined => {
  const dot = text.indexOf('.')
  return dot < 0 ? undefined : [text.slice(0, dot), text.slice(dot + 1)]
}

/** Stands for arguments that a function cannot take. */
const MALFORMED = Symbol('malformed')
type Outcome = Node | undefined | typeof MALFORMED

export class Evaluator {
  constructor(
    private readonly scope: Scope,
    private readonly budget: Budget,
  ) {}

  /** Returns the node with every call replaced by its value, or `undefined` for `AWS::NoValue`. */
  evaluate(node: Node | undefined): Node | undefined {
    if (node === undefined) return undefined
    this.budget.spend(node.kind === 'scalar' ? node.text.length : 0)
    if (node.kind === 'scalar') return node
    return this.deeper(node.line, () => (node.kind === 'list' ? this.#list(node) : this.#mapping(node)))
  }

  /** Evaluates a condition to `true`, `false` or a value in doubt. Only here is `Condition` a function. */
  truth(node: Node): Scalar {
    const name = node.kind === 'map' && node.entries.size === 1 ? textOf(node.entries.get('Condition')) : undefined
    const value =
      name === undefined ? this.evaluate(node) : this.deeper(node.line, () => this.scope.condition(name, node.line))
    if (isInDoubt(value)) return value
    const text = isScalar(value) ? comparable(value) : ''
    return text === 'true' || text === 'false'
      ? scalar(text, node.line)
      : this.wrong(node.line, 'This is not a condition.', 'Use Fn::Equals, Fn::And, Fn::Or, Fn::Not or Condition.')
  }

  wrong(line: number, message: string, remedy: string): Scalar {
    return wrong({ file: this.scope.file, line }, message, remedy)
  }

  /** Returns what a reference gives: text or a list of texts, never a number, at the line of the reference. */
  referenced(node: Node | undefined, line: number): Node | undefined {
    this.budget.spend(isScalar(node) ? node.text.length : 0)
    if (node?.kind === 'list')
      return { ...node, line, items: node.items.flatMap((each) => this.referenced(each, line) ?? []) }
    return isScalar(node) ? { ...node, line, text: comparable(node), literal: undefined } : node
  }

  /** Replaces each match of a global pattern, and does not scan what it inserts. */
  replaced(template: Scalar, pattern: RegExp, valueOf: (match: RegExpExecArray) => Scalar): Scalar {
    const pieces: Scalar[] = []
    let end = 0
    for (const match of template.text.matchAll(pattern)) {
      pieces.push(scalar(template.text.slice(end, match.index), template.line), valueOf(match))
      end = match.index + match[0].length
    }
    if (pieces.length === 0) return derived(template.text, [template], template.line)
    return this.#joined([...pieces, { ...template, text: template.text.slice(end) }], '', template.line)
  }

  /** Evaluates one level further in, which is refused long before the call stack is full. */
  deeper<A>(line: number, evaluate: () => A): A | Scalar {
    if (this.budget.depth >= DEPTH_MAX)
      return this.wrong(line, `Values and references nest more than ${DEPTH_MAX} deep.`, 'Shorten the chain.')
    this.budget.depth++
    const value = evaluate()
    this.budget.depth--
    return value
  }

  #list(list: List): List {
    return { ...list, items: list.items.flatMap((item) => this.evaluate(item) ?? []) }
  }

  #mapping({ entries, line }: Mapping): Node | undefined {
    const evaluated = new Map<string, Node>()
    for (const [key, value] of entries) {
      this.budget.spend(key.length)
      if (isMacro(key))
        return this.wrong(line, `The value depends on ${startOf(key, 64)}, which is not run.`, TO_EXPAND)
      if (entries.size === 1 && (key === 'Ref' || key.startsWith('Fn::'))) return this.#call(key, value, line)
      const member = this.evaluate(value)
      if (member) evaluated.set(key, member)
    }
    return { kind: 'map', line, entries: evaluated }
  }

  #call(name: string, argument: Node, line: number): Node | undefined {
    if (!Object.hasOwn(FORMS, name))
      return this.wrong(
        line,
        `${startOf(name, 64)} is not a function that can be evaluated.`,
        'Write the value itself.',
      )
    const value = isInDoubt(argument) ? argument : this.#apply(name as FunctionName, argument, line)
    if (value !== MALFORMED) return value
    return this.wrong(line, `${name} cannot take these arguments.`, `Give it ${FORMS[name as FunctionName]}.`)
  }

  #apply(name: FunctionName, argument: Node, line: number): Outcome {
    const written = itemsOf(argument)
    const pair = () => (written.length === 2 ? written.map((each) => this.evaluate(each)) : [])
    switch (name) {
      case 'Ref':
        return this.#withTexts([argument], (id) => this.referenced(this.scope.ref(id.text, line), line))
      case 'Fn::GetAtt': {
        const parts = isScalar(argument) ? (firstDot(argument.text) ?? []).map((each) => scalar(each, line)) : written
        if (parts.length < 2) return MALFORMED
        return this.#withTexts(parts, (id, ...rest) =>
          this.referenced(this.scope.attribute(id.text, rest.map(({ text }) => text).join('.'), line), line),
        )
      }
      case 'Fn::Sub':
        return isScalar(argument) ? this.#sub(argument, undefined, line) : this.#sub(pair()[0], written[1], line)
      case 'Fn::Join': {
        const [delimiter, list] = pair()
        if (isInDoubt(list) && delimiter) return standInFrom(list, [delimiter])
        if (!isScalar(delimiter) || list?.kind !== 'list' || !list.items.every(isScalar)) return MALFORMED
        const joined = this.#joined(list.items, delimiter.text, line)
        return derived(joined.text, [joined, delimiter], line)
      }
      case 'Fn::Split':
        return written.length !== 2 ? MALFORMED : this.#withTexts(written, (by, text) => this.split(text, by.text))
      case 'Fn::Select': {
        const [index, list] = pair()
        if (!index || !list) return MALFORMED
        const inDoubt = [index, list].find(isInDoubt)
        return inDoubt
          ? standInFrom(inDoubt, [index, list])
          : (itemsOf(list)[Number(textOf(index) || NaN)] ?? MALFORMED)
      }
      case 'Fn::If': {
        if (written.length !== 3) return MALFORMED
        const [test, ifTrue, ifFalse] = written as [Node, Node, Node]
        const truth = isScalar(test) ? this.scope.condition(test.text, line) : this.truth(test)
        return isInDoubt(truth) ? undecided(truth, line) : this.evaluate(truth.text === 'true' ? ifTrue : ifFalse)
      }
      case 'Fn::Equals': {
        if (written.length !== 2) return MALFORMED
        const sides = pair().map((side) => (isScalar(side) ? side : side ? toJsonText(side) : scalar('', line)))
        return derived(String(comparable(sides[0]!) === comparable(sides[1]!)), sides.filter(isInDoubt), line)
      }
      case 'Fn::And':
      case 'Fn::Or': {
        if (written.length === 0) return MALFORMED
        const truths = written.map((each) => this.truth(each))
        // One false decides an And, and one true an Or, whatever the others are.
        const deciding = truths.find((each) => !isInDoubt(each) && each.text === String(name === 'Fn::Or'))
        return deciding ?? derived(String(name === 'Fn::And'), truths, line)
      }
      case 'Fn::Not': {
        if (written.length !== 1) return MALFORMED
        const truth = this.truth(written[0]!)
        return derived(String(truth.text === 'false'), [truth], line)
      }
      case 'Fn::FindInMap':
        return written.length < 3 || written.length > 4 ? MALFORMED : this.#findInMap(written, line)
      case 'Fn::Base64': {
        const text = this.evaluate(argument)
        return isScalar(text) ? derived(Buffer.from(text.text).toString('base64'), [text], line) : MALFORMED
      }
      case 'Fn::ImportValue':
        return this.#withTexts([argument], (export_) => this.referenced(this.scope.importValue(export_), line))
      case 'Fn::GetStackOutput': {
        const region = at(argument, 'Region')
        const names = [at(argument, 'StackName'), at(argument, 'OutputName'), ...(region ? [region] : [])]
        return this.#withTexts(names, (stack, output, ...regions) =>
          this.referenced(this.scope.stackOutput(stack.text, output.text, regions[0]?.text, line), line),
        )
      }
      case 'Fn::ToJsonString': {
        const value = this.evaluate(argument)
        return isInDoubt(value) ? value : value && !isScalar(value) ? toJsonText(value) : MALFORMED
      }
      case 'Fn::Length': {
        const list = this.evaluate(argument)
        if (list?.kind !== 'list') return isInDoubt(list) ? list : MALFORMED
        return { ...scalar(String(list.items.length), line), literal: String(list.items.length) }
      }
    }
  }

  split(text: Scalar, delimiter: string): List {
    const items = text.text.split(delimiter).map((part) => {
      this.budget.spend(part.length)
      return derived(part, [text], text.line)
    })
    return { kind: 'list', line: text.line, items }
  }

  /**
   * Calls a function that needs the real text of each argument. If any is in doubt, so is the result, and
   * `otherInputs` gives what else that would have depended on.
   */
  #withTexts(
    written: readonly (Node | undefined)[],
    call: (first: Scalar, second: Scalar, ...rest: Scalar[]) => Outcome,
    otherInputs: (values: readonly (Node | undefined)[]) => (Node | undefined)[] = () => [],
  ): Outcome {
    const values = written.map((each) => this.evaluate(each))
    const inDoubt = values.filter(isInDoubt)
    if (inDoubt[0]) {
      const inputs = [...values, ...otherInputs(values)].filter((each) => each !== undefined)
      return standInFrom(derived(inDoubt[0].text, inDoubt, inDoubt[0].line), inputs)
    }
    return values.every(isScalar) && !values.some(isNull) ? call(...(values as [Scalar, Scalar])) : MALFORMED
  }

  #joined(parts: readonly Scalar[], delimiter: string, line: number): Scalar {
    const length = parts.reduce((sum, { text }) => sum + text.length + delimiter.length, 0)
    if (length > TEXT_LENGTH_MAX)
      return this.wrong(line, `The text would be longer than ${TEXT_LENGTH_MAX} characters.`, 'Shorten it.')
    this.budget.spend(length)
    return derived(parts.map(({ text }) => text).join(delimiter), parts, line)
  }

  #sub(template: Node | undefined, variables: Node | undefined, line: number): Outcome {
    if (!isScalar(template) || (variables && variables.kind !== 'map')) return MALFORMED
    return this.replaced({ ...template, line }, /\$\{([^${}]*)\}/g, ([, written = '']) => {
      if (written.startsWith('!')) return scalar(`\${${written.slice(1)}}`, line)
      const name = written.trim()
      const own = variables?.entries.get(name)
      const dotted = this.scope.hasResource(name) ? undefined : firstDot(name)
      const lookUp = () => (dotted ? this.scope.attribute(...dotted, line) : this.scope.ref(name, line))
      const value = (own ? this.evaluate(own) : this.referenced(lookUp(), line)) ?? scalar('', line)
      return isScalar(value) ? value : this.wrong(line, `${startOf(name, 64)} is not text.`, 'Join it with Fn::Join.')
    })
  }

  #findInMap(written: readonly Node[], line: number): Outcome {
    const { mappings } = this.scope
    const find = (...keys: Scalar[]) => {
      const found = at(mappings, ...keys.map(comparable)) ?? at(written[3], 'DefaultValue')
      return found
        ? this.referenced(this.evaluate(found), line)
        : this.wrong(line, `Mappings has nothing at ${keys.map(quoted).join(', ')}.`, 'Add it, or give other keys.')
    }
    return this.#withTexts(written.slice(0, 3), find, ([name]) => [
      this.evaluate(at(mappings, textOf(name) ?? '') ?? mappings),
      this.evaluate(at(written[3], 'DefaultValue')),
    ])
  }
}
