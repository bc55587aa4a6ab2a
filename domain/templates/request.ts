// Turns a definition into the request that the API takes, and reports what is wrong with it, line by line.
import * as E from 'fp-ts/lib/Either.js'
import { pathIn } from '../aws/paths.js'
import type { AnyShape } from '../aws/shape.js'
import { unknownMemberProblems } from '../aws/unknown-members.js'
import { compilePattern } from '../pattern/pattern.js'
import { readIsoTime } from '../support/iso-time.js'
import {
  booleanIn,
  doubtsOf,
  isInDoubt,
  isNull,
  scalarsIn,
  toJsonText,
  type Caveat,
  type Mapping,
  type Node,
  type Scalar,
} from './node.js'
import type { Definition, Findings } from './reading.js'
import { CONNECTION_PARAMETER, CREDENTIAL } from './secrets.js'
import type { Members, Notice, StandIn } from './set-up.js'
import { itemShapeIn, membersIn, SHAPES } from './shapes.js'
import { outcomeOf, settled, useOf } from './stand-ins.js'

/** The members that the API takes as JSON text, and a source may give as a mapping. */
const DOCUMENT = /^(EventPattern|Policy|PolicyDocument)$|EventsConfiguration\.Pattern$/

export interface Request {
  readonly members: Members
  readonly standIns: readonly StandIn[]
  readonly secretPaths: readonly string[]
  readonly secrets: readonly string[]
}

/** Converts text to the type that the API wants. What cannot be converted stays text, for validation to refuse. */
const converted = ({ text, literal }: Scalar, shape: AnyShape | undefined): unknown => {
  // Some blocks are passed on unchecked. There a value has the type that it was written with.
  if (!shape) return literal === text.toLowerCase() ? JSON.parse(literal) : text
  if (shape.name === 'text' || shape.is(text)) return text
  const number = /^[+-]?\d+(\.\d+)?$/.test(text) ? Number(text) : undefined
  if (shape.name === 'integer') return number ?? text
  const timeMs = number === undefined ? readIsoTime(text) : Math.round(number * 1000)
  return [booleanIn(text), number, new Date(timeMs), timeMs / 1000].find((each) => shape.is(each)) ?? text
}

class Conversion {
  readonly standIns: StandIn[] = []
  readonly secretPaths: string[] = []
  readonly secrets: string[] = []
  readonly errors: Notice[] = []
  readonly warnings: Notice[] = []
  /** Each node by its path in lower case, since validation does not keep the case of members. */
  readonly #nodes = new Map<string, { path: string; node: Node }>()

  constructor(private readonly definition: Definition) {}

  valueOf(node: Node, shape: AnyShape | undefined, path: string, isSecret = false): unknown {
    if (node.kind === 'scalar') return this.#scalar(node, shape, path, isSecret)
    if (DOCUMENT.test(path)) return this.#scalar(this.#document(node, path), shape, path, isSecret)
    this.#nodes.set(path.toLowerCase(), { path, node })
    // Validation refuses what should have been text, so there is no need to look inside it.
    if (shape?.name === 'text') return {}
    if (node.kind === 'map') return this.#structure(node, shape, path)
    const itemShape = itemShapeIn(shape)
    return node.items
      .filter((item) => !this.#isOmitted(item, itemShape, path))
      .map((item, index) => this.valueOf(item, itemShape, `${path}[${index}]`))
  }

  /** Reports each constraint of the API that the request breaks. */
  validate(members: unknown, shape: AnyShape): void {
    const decoded = shape.decode(members)
    for (const { context, message } of E.isLeft(decoded) ? decoded.left : []) {
      const broken = pathIn(context, (member) => member.charAt(0).toUpperCase() + member.slice(1)).slice(1)
      const { path, node } = this.#nearest(broken)
      const doubts = doubtsOf(node)
      const subject = path.length === broken.length ? path : broken
      if (doubts.length > 0) for (const doubt of doubts) this.#report('error', doubt, node, path)
      else if (message === 'not be null') this.errors.push(this.#notice(node, `${subject} is missing.`, 'Add it.'))
      else this.errors.push(this.#notice(node, `${subject || 'Properties'} must ${message}.`, 'Correct it.'))
    }
  }

  #nearest(path: string): { path: string; node: Node } {
    const parent = () => path.slice(0, Math.max(0, path.lastIndexOf('.'), path.lastIndexOf('[')))
    return this.#nodes.get(path.toLowerCase()) ?? this.#nearest(parent())
  }

  /** A null is absent, and so is a tag or a list of tags that is unknown. CDK writes an empty key for none. */
  #isOmitted(node: Node, shape: AnyShape | undefined, path: string): boolean {
    if (node.kind !== 'scalar') return false
    if (isNull(node) || (node.text === '' && !node.caveats && path.endsWith('KmsKeyIdentifier'))) return true
    return (
      path === 'Tags' && !!shape?.parts && isInDoubt(node) && node.caveats.every(({ reason }) => reason !== 'error')
    )
  }

  #structure({ entries }: Mapping, shape: AnyShape | undefined, path: string): Members {
    const known = membersIn(shape)
    const mapOf = shape?.parts && 'mapOf' in shape.parts ? shape.parts.mapOf : undefined
    const isSecret = CONNECTION_PARAMETER.test(path) && this.#isSecretParameter(entries)
    const members: [string, unknown][] = []
    for (const [written, node] of entries) {
      // ECS's members start in lower case in the API, and in upper case in a template.
      const name = [written, written.charAt(0).toLowerCase() + written.slice(1)].find(
        (each) => !known || Object.hasOwn(known, each),
      )
      const inner = `${path && `${path}.`}${name ?? written}`
      if (name === undefined) {
        const [problem] = unknownMemberProblems(shape!, Object.fromEntries([[written, null]]), path)
        const remedy = 'It is ignored, so correct it or remove it.'
        this.warnings.push({ ...this.#notice(node, `${problem}.`, remedy), leavesUnread: true })
      } else if (!this.#isOmitted(node, known?.[name] ?? mapOf, inner))
        members.push([name, this.valueOf(node, known?.[name] ?? mapOf, inner, isSecret && name === 'Value')])
    }
    return { ...Object.fromEntries(members), ...(isSecret && { IsValueSecret: true }) }
  }

  /** A parameter whose value is a secret is kept out of the ledger, whatever it says itself. */
  #isSecretParameter(entries: Mapping['entries']): boolean {
    const [value, flag] = [entries.get('Value'), entries.get('IsValueSecret')]
    return (value?.kind === 'scalar' && !!value.secrets) || (flag?.kind === 'scalar' && !!booleanIn(flag.text))
  }

  #document(node: Node, path: string): Scalar {
    for (const each of scalarsIn(node)) {
      const { text, literal } = each
      if (literal === 'null')
        this.warnings.push(
          this.#notice(each, `${path} holds null, which CloudFormation refuses in a map.`, 'Write it as JSON text.'),
        )
      else if (literal !== undefined && literal !== text.toLowerCase() && literal !== text)
        this.warnings.push(
          this.#notice(
            each,
            `${path} holds ${text}, which YAML reads as ${literal}.`,
            'Put it in quotes if it is text.',
          ),
        )
    }
    return toJsonText(node)
  }

  #scalar(given: Scalar, shape: AnyShape | undefined, path: string, isSecretParameter: boolean): unknown {
    const use = useOf(this.definition, path)
    const value = settled(given, use, shape, this.definition)
    this.#nodes.set(path.toLowerCase(), { path, node: value })
    for (const caveat of value.caveats ?? []) {
      if (caveat.reason !== 'error') this.standIns.push({ path, reason: caveat.reason, key: caveat.key })
      this.#report(outcomeOf(use, caveat), caveat, value, path)
    }
    const isCredential = isSecretParameter || CREDENTIAL.test(path)
    if (isCredential || value.secrets) {
      this.secretPaths.push(path)
      for (const { text } of value.secrets ?? []) this.secrets.push(text)
      if (isCredential && !isInDoubt(value)) this.secrets.push(value.text)
    }
    if (use === 'pattern' && !isInDoubt(value) && shape?.is(value.text)) this.#checkPattern(value, path)
    return converted(value, shape)
  }

  #checkPattern(pattern: Scalar, path: string): void {
    // A subscriber's or a pipe's filter has a dialect of its own, which its decider knows.
    const compiled = path === 'EventPattern' && pattern.text !== '' ? compilePattern(pattern.text) : E.right(undefined)
    if (E.isRight(compiled)) return
    const reason = pattern.secrets ? 'It holds a secret, so the reason is not shown' : compiled.left.replace(/\.$/, '')
    const remedy = /"numeric":\[[^\]]*"-?[\d.]+"/.test(pattern.text)
      ? 'Ref gives text even for a Number, so write the pattern as JSON text with Fn::Sub.'
      : 'Correct it.'
    this.errors.push(this.#notice(pattern, `${path} is not valid. ${reason}.`, remedy))
  }

  #report(outcome: ReturnType<typeof outcomeOf>, caveat: Caveat, node: Node, path: string): void {
    const { message, remedy } = caveat
    if (caveat.reason === 'error') this.errors.push({ ...this.#notice(node, message, remedy), ...caveat.place })
    else if (outcome === 'error') this.errors.push(this.#notice(node, `${path} cannot be known. ${message}`, remedy))
    else if (outcome === 'warning')
      this.warnings.push(this.#notice(node, `${path} holds a stand-in. ${message}`, remedy))
  }

  #notice({ line }: Node, message: string, remedy: string): Notice {
    return { ...this.definition.origin, line, message, remedy }
  }
}

/** Returns the request, or `undefined` if it has errors. */
export const requestOf = (definition: Definition, findings: Findings): Request | undefined => {
  const shape = SHAPES[definition.kind]
  const conversion = new Conversion(definition)
  const members = conversion.valueOf(definition.members, shape, '') as Members
  conversion.validate(members, shape)
  const { standIns, secretPaths, secrets, errors, warnings } = conversion
  for (const error of errors) findings.errors.push(error)
  for (const warning of warnings) findings.warnings.push(warning)
  return errors.length > 0 ? undefined : { members, standIns, secretPaths, secrets }
}
