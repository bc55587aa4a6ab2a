// Parses YAML and JSON into nodes that keep each scalar's text and line. No message quotes the text, which may be secret.
import * as E from 'fp-ts/lib/Either.js'
import { visit, type JSONVisitor } from 'jsonc-parser'
import * as YAML from 'yaml'
import { mappingOf, scalar, versionsOf, wrong, type Node } from '../../domain/templates/node.js'
import type { Notice } from '../../domain/templates/set-up.js'
import { startOf } from '../../domain/support/excerpt.js'
import { syntaxFaultIn } from '../support/input/json.js'

const DEPTH_MAX = 128

/** The most that a file's aliases may stand for. A value counts as its text and a little more. */
const EXPANDED_LENGTH_MAX = 16 * 2 ** 20
const VALUE_LENGTH = 32

/** CloudFormation takes a quarter of this. Parsing YAML takes about a second for each mebibyte. */
const YAML_LENGTH_MAX = 4 * 2 ** 20

class Unparsable extends Error {
  constructor(
    readonly line: number,
    message: string,
    readonly remedy = 'Correct it.',
  ) {
    super(message)
  }
}

const tooDeep = (line: number) => new Unparsable(line, `It nests more than ${DEPTH_MAX} levels deep.`, 'Flatten it.')

/** Adds an entry. A key that is repeated gets an error for its value, which matters only if something needs it. */
const put = (entries: Map<string, Node>, key: string, value: Node, file: string): void => {
  const earlier = entries.get(key)
  if (!earlier) return void entries.set(key, value)
  const error = wrong({ file, line: value.line }, `'${startOf(key, 64)}' is given twice.`, 'Remove one.')
  entries.set(key, { ...error, repeats: [versionsOf(earlier)[0]!, value] })
}

/** An object or an array whose end has not been reached. */
interface Open {
  readonly members: Map<string, Node> | Node[]
  key?: { text: string; line: number }
}

/** Adds the first JSON value in a text to `documents`. Returns where the next one starts, if there is one. */
const parseJsonValue = (text: string, firstLine: number, file: string, documents: Node[]) => {
  const open: Open[] = [{ members: documents }]
  const count = documents.length
  let next: { offset: number; line: number } | undefined
  // A member is at the line of its key, which is where a reader looks for it.
  const lineOf = (line: number): number => open.at(-1)!.key?.line ?? firstLine + line
  const add = (node: Node): void => {
    const { members, key } = open.at(-1)!
    if (Array.isArray(members)) members.push(node)
    else put(members, key!.text, node, file)
  }
  const begin = (members: Open['members'], line: number): void => {
    add(Array.isArray(members) ? { kind: 'list', line, items: members } : { kind: 'map', line, entries: members })
    if (open.push({ members }) > DEPTH_MAX) throw tooDeep(line)
  }
  const visitor: JSONVisitor = {
    onObjectBegin: (_offset, _length, line) => begin(new Map(), lineOf(line)),
    onArrayBegin: (_offset, _length, line) => begin([], lineOf(line)),
    onObjectEnd: () => void open.pop(),
    onArrayEnd: () => void open.pop(),
    onObjectProperty: (key, _offset, _length, line) => void (open.at(-1)!.key = { text: key, line: firstLine + line }),
    onLiteralValue(value: unknown, offset, length, line) {
      const literal = typeof value === 'string' ? undefined : text.slice(offset, offset + length)
      add({ kind: 'scalar', line: lineOf(line), text: literal ?? (value as string), literal })
    },
    onError(_code, offset, _length, line) {
      if (open.length === 1 && documents.length > count && /[{[]/.test(text.charAt(offset)))
        return void (next = { offset, line: firstLine + line })
      const fault = syntaxFaultIn(text)
      throw new Unparsable(firstLine - 1 + fault.line, `It is ${fault.problem}.`)
    },
  }
  visit(text, visitor, { disallowComments: true })
  return next
}

/** The saved output of several commands is one value after another. */
const parseJson = (text: string, file: string): Node[] => {
  const documents: Node[] = []
  let next = parseJsonValue(text, 1, file, documents)
  while (next) next = parseJsonValue((text = text.slice(next.offset)), next.line, file, documents)
  return documents
}

const NULL = /^(~|null|Null|NULL|)$/
const TRUE = /^(true|True|TRUE|yes|Yes|YES|on|On|ON)$/
const FALSE = /^(false|False|FALSE|no|No|NO|off|Off|OFF)$/
const INTEGER = /^([-+]?)(0x[\da-fA-F]+|0b[01]+|0[0-7]*|[1-9][\d_]*)$/
const DECIMAL = /^([-+]?)(?=\.?\d)(\d*)\.(\d*)([eE][-+]\d+)?$/

/** The JSON that CloudFormation's YAML 1.1 makes of a scalar without quotes, unless that is text. No digit is lost. */
const literalOf = (text: string): string | undefined => {
  if (NULL.test(text)) return 'null'
  if (TRUE.test(text) || FALSE.test(text)) return String(TRUE.test(text))
  const [, sign, digits] = INTEGER.exec(text) ?? []
  if (digits && digits.length <= 1024)
    return (sign === '-' ? '-' : '') + String(BigInt(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o')))
  const [isDecimal, minus, whole = '', fraction, exponent = ''] = DECIMAL.exec(text) ?? []
  return isDecimal && `${minus === '-' ? '-' : ''}${whole.replace(/^0+/, '') || '0'}.${fraction || '0'}${exponent}`
}

/** The key of the function that a tag such as `!Sub` is short for. */
const functionOf = (tag: string | undefined): string | undefined => {
  if (tag === undefined || !/^![^!]/.test(tag)) return undefined
  return tag === '!Ref' || tag === '!Condition' ? tag.slice(1) : `Fn::${tag.slice(1)}`
}

/** Converts the documents of one file. An alias shares its anchor's node, and counts as a copy of it. */
const fromYaml = (roots: unknown[], file: string, lineAt: (offset: number) => number): Node[] => {
  const anchors = new Map<string, { node: Node; length: number; height: number }>()
  let [length, aliasedLength, deepest] = [0, 0, 0]

  const fromMap = (map: YAML.YAMLMap, line: number, depth: number): Node => {
    const entries = new Map<string, Node>()
    const bases: Node[] = []
    for (const pair of map.items) {
      const key = convert(pair.key, line, depth)
      const value = convert(pair.value, key.line, depth, key.line)
      // An unquoted `{{resolve:…}}` is a map whose key is a map. It is a mistake only where it is needed.
      if (key.kind !== 'scalar')
        return wrong({ file, line: key.line }, 'A key is not text.', 'Put the value in quotes.')
      if (key.text === '<<') bases.push(value)
      else put(entries, key.text, value, file)
    }
    for (const base of bases.flatMap((each) => (each.kind === 'list' ? each.items : each))) {
      if (base.kind !== 'map') throw new Unparsable(base.line, 'Only a map can be merged.')

      for (const [key, value] of base.entries) if (!entries.has(key)) entries.set(key, value)
    }
    return { kind: 'map', line, entries }
  }

  const untagged = (node: YAML.Scalar | YAML.YAMLMap | YAML.YAMLSeq, line: number, depth: number): Node => {
    if (YAML.isMap(node)) return fromMap(node, line, depth + 1)
    if (YAML.isSeq(node)) return { kind: 'list', line, items: node.items.map((item) => convert(item, line, depth + 1)) }
    const text = node.source ?? ''
    length += text.length
    const isTyped = node.tag === undefined ? node.type === 'PLAIN' : /:(int|float|bool|null)$/.test(node.tag)
    return { kind: 'scalar', line, text, literal: isTyped ? literalOf(text) : undefined }
  }

  const convert = (node: unknown, parentLine: number, depth: number, keyLine?: number): Node => {
    if (YAML.isPair(node)) return convert(Object.assign(new YAML.YAMLMap(), { items: [node] }), parentLine, depth)
    if (!YAML.isNode(node)) return { ...scalar('', parentLine), literal: 'null' }
    const line = keyLine ?? (node.range ? lineAt(node.range[0]) : parentLine)
    if (depth > DEPTH_MAX) throw tooDeep(line)
    if (YAML.isAlias(node)) {
      const anchored = anchors.get(node.source)
      if (!anchored)
        throw new Unparsable(
          line,
          'An alias has no complete anchor before it.',
          'Put text that starts with * in quotes.',
        )
      length += anchored.length
      aliasedLength += anchored.length
      deepest = Math.max(deepest, depth + anchored.height)
      if (deepest > DEPTH_MAX) throw tooDeep(line)
      if (aliasedLength <= EXPANDED_LENGTH_MAX) return { ...anchored.node, line }
      throw new Unparsable(line, `Its aliases expand to more than ${EXPANDED_LENGTH_MAX} characters.`, 'Use fewer.')
    }
    const before = { length, deepest }
    length += VALUE_LENGTH
    deepest = depth
    const [value, call] = [untagged(node, line, depth), functionOf(node.tag)]
    const converted = call ? mappingOf([[call, value]], line) : value
    if (node.anchor)
      anchors.set(node.anchor, { node: converted, length: length - before.length, height: deepest - depth })
    deepest = Math.max(deepest, before.deepest)
    return converted
  }
  return roots.map((root) => convert(root, 1, 0))
}

/** Any tag is read. The parser makes a warning for each one that it does not know, which is slow, so it knows these. */
const customTags = ['!Ref', '!GetAtt', '!Sub'].map((tag) => ({ tag, resolve: (text: string) => text }))

const parseYaml = (text: string, file: string): Node[] => {
  if (text.length > YAML_LENGTH_MAX)
    throw new Unparsable(
      1,
      `It is longer than the ${YAML_LENGTH_MAX} characters that YAML may be.`,
      'Split it, or use JSON.',
    )
  const lineCounter = new YAML.LineCounter()
  const lineAt = (offset: number) => lineCounter.linePos(offset).line
  const options = {
    lineCounter,
    customTags,
    schema: 'failsafe',
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'silent',
  } as const
  const documents = YAML.parseAllDocuments(text.replace(/\r\n?/g, '\n'), options)
  // The later errors of a YAML file mostly follow from the first.
  const [error] = documents.flatMap(({ errors }) => errors)
  if (error?.code === 'RESOURCE_EXHAUSTION') throw tooDeep(lineAt(error.pos[0]))
  if (error)
    throw new Unparsable(lineAt(error.pos[0]), `It is not valid YAML: ${error.message.split(/: |["\\]/)[0]!.trim()}.`)
  const roots = documents.map(({ contents }) => contents)
  return fromYaml(roots, file, lineAt).filter((node) => node.kind !== 'scalar')
}

/** Returns the documents in a file. */
export const parse = (text: string, file: string): E.Either<Notice, Node[]> => {
  if (text.trim() === '') return E.left({ file, message: 'It is empty.', remedy: 'Check the command that wrote it.' })
  try {
    const isJson = /\.json$/i.test(file) || (/^\s*[{[]/.test(text) && !/\.ya?ml$/i.test(file))
    return E.right(isJson ? parseJson(text, file) : parseYaml(text, file))
  } catch (error) {
    if (!(error instanceof Unparsable)) throw error
    return E.left({ file, line: error.line, message: error.message, remedy: error.remedy })
  }
}
