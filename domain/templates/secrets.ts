// Keeps secrets out of the ledger. A credential goes to the store of secrets, and every other member of a request is
// recorded, so a secret in one of those gets a stand-in, as a value that is not known does.
import { doubtsOf, isInDoubt, mappingOf, parameterFor, unknown, type Node, type Scalar } from './node.js'
import type { Definition } from './reading.js'

/** The members that go to the store of secrets, apart from a connection's parameters. */
export const CREDENTIAL =
  /^AuthParameters\..*\.(Password|ApiKeyValue|ClientSecret)$|AuthConfiguration\.(SecretValue|Username|Password)$/

export const CONNECTION_PARAMETER = /^AuthParameters\..*Parameters\[\d+\]$/

/** With this before a key, the user gives a value and lets the ledger record it. No stack's name has an underscore. */
export const NOT_SECRET = 'not_secret:'

/** Marks all of a value as the secret that the user knows by that key. */
export const asSecret = (value: Scalar, key: string): Scalar =>
  isInDoubt(value) || !value.text ? value : { ...value, secrets: [{ text: value.text, key }] }

/** Returns the scalar with a stand-in in the place of each secret. */
export const withStandInsForSecrets = ({ secrets, ...value }: Scalar): Scalar => {
  if (!secrets) return value
  const standIns = new Map(
    secrets.map(({ text, key }) => {
      const remedy = `To let the ledger record it, give ${parameterFor(NOT_SECRET + key)}.`
      return [text, unknown(key, `${key} is a secret, which stays out of the ledger.`, value.line, remedy)]
    }),
  )
  // One pass replaces them all, the longest first, so that no secret is looked for inside a stand-in.
  const longestFirst = [...standIns.keys()].filter(Boolean).sort((a, b) => b.length - a.length)
  let text = ''
  for (let at = 0; at < value.text.length;) {
    const secret = longestFirst.find((each) => value.text.startsWith(each, at))
    text += secret ? standIns.get(secret)!.text : value.text[at]
    at += secret?.length ?? 1
  }
  const caveats = [...(value.caveats ?? []), ...[...standIns.values()].flatMap(doubtsOf)]
  return { kind: 'scalar', line: value.line, text, caveats }
}

const recordable = (node: Node, path: string): Node => {
  if (node.kind === 'scalar') return !node.secrets || CREDENTIAL.test(path) ? node : withStandInsForSecrets(node)
  if (node.kind === 'list')
    return { ...node, items: node.items.map((item, index) => recordable(item, `${path}[${index}]`)) }
  const isKept = (key: string) => key === 'Value' && CONNECTION_PARAMETER.test(path)
  return mappingOf(
    [...node.entries].map(([key, value]) => [
      key,
      isKept(key) ? value : recordable(value, path ? `${path}.${key}` : key),
    ]),
    node.line,
  )
}

/** Returns the definition with secrets only in its credentials. */
export const withoutRecordedSecrets = (definition: Definition): Definition => ({
  ...definition,
  members: recordable(definition.members, ''),
})
