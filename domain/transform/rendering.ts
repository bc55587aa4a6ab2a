import * as E from 'fp-ts/lib/Either.js'
import { systemMetadataOf, type BusEvent, type DeliveryType } from '../publishing/bus-event.js'
import { BINARY_CONTENT } from '../publishing/events.js'
import type { Subscriber } from '../subscriber/state.js'
import { isExpression, type ExpressionResult } from './expression.js'

/** What a filter version pins: how a bus event that it matched is turned into a request. */
export type Pinned = Pick<Subscriber, 'transformer' | 'parameters'>

type HttpParameters = Pinned['parameters']['HttpParameters']
type TextMap = Readonly<Record<string, string>>

export interface Rendered {
  readonly body: Uint8Array
  readonly parameters: HttpParameters
}

/** Binary data travels as a JSON string of its Base64. */
const dataOf = ({ entry, payload }: BusEvent): Uint8Array =>
  entry.contentType === BINARY_CONTENT ? Buffer.from(`"${Buffer.from(payload).toString('base64')}"`) : payload

const DATA_OPENING = Buffer.from('{"Data":')

/** The body of WITH_METADATA, and `$events`. The data goes in as bytes, so large integers and key order survive. */
export const withMetadata = (busEvent: BusEvent, deliveryType: DeliveryType): Buffer => {
  const rest = { Metadata: busEvent.entry.metadata ?? {}, SystemMetadata: systemMetadataOf(busEvent, deliveryType) }
  return Buffer.concat([DATA_OPENING, dataOf(busEvent), Buffer.from(`,${JSON.stringify(rest).slice(1)}`)])
}

const parameterExpressions = (http: HttpParameters): string[] => {
  const pairs = [http?.HeaderParameters, http?.QueryStringParameters].flatMap((map) => Object.entries(map ?? {}))
  return [...(http?.PathParameterValues ?? []), ...pairs.flat()].filter(isExpression)
}

/** Renders bus events for an HTTP target in two steps, since evaluating expressions is the caller's business. */
export class Rendering {
  /** To be evaluated against `withMetadata`. */
  readonly expressions: readonly string[]
  /** Whether the body comes from an expression, so that it could not be made again from the bus event. */
  readonly makesBody: boolean
  readonly #parametersVary: boolean

  constructor(private readonly pinned: Pinned) {
    const body = pinned.transformer.JsonataConfiguration?.Expression
    const inParameters = parameterExpressions(pinned.parameters.HttpParameters)
    this.expressions = [...(body === undefined ? [] : [body]), ...inParameters]
    this.makesBody = body !== undefined
    this.#parametersVary = inParameters.length > 0
  }

  /** `results` are those of `expressions`. A Left says why the transformation failed. */
  render(
    busEvent: BusEvent,
    deliveryType: DeliveryType,
    results: readonly ExpressionResult[],
  ): E.Either<string, Rendered> {
    const body = this.#body(busEvent, deliveryType, results[0])
    if (E.isLeft(body)) return body
    const http = this.pinned.parameters.HttpParameters
    if (!http || !this.#parametersVary) return E.right({ body: body.right, parameters: http })
    const parameters = resolve(http, results.slice(this.makesBody ? 1 : 0))
    return E.isLeft(parameters) ? parameters : E.right({ body: body.right, parameters: parameters.right })
  }

  #body(
    busEvent: BusEvent,
    deliveryType: DeliveryType,
    result: ExpressionResult | undefined,
  ): E.Either<string, Uint8Array> {
    switch (this.pinned.transformer.Type) {
      case 'RAW':
        return E.right(dataOf(busEvent))
      case 'WITH_METADATA':
        return E.right(withMetadata(busEvent, deliveryType))
      case 'JSONATA':
        if (!result || result.kind === 'nothing') return E.left('The transformer gave no value')
        return result.kind === 'error'
          ? E.left(`The transformer failed: ${result.message}`)
          : E.right(Buffer.from(result.text))
    }
  }
}

/** Visits the parameters in the order of `parameterExpressions`, taking one result for each expression. */
const resolve = (http: NonNullable<HttpParameters>, results: ExpressionResult[]): E.Either<string, HttpParameters> => {
  let problem: string | undefined
  const resolveText = (member: string, text: string): string => {
    if (!isExpression(text)) return text
    const result = results.shift()
    if (result?.kind === 'error') problem ??= `${member}: ${text} failed: ${result.message}`
    if (result?.kind === 'json') problem ??= `${member}: ${text} must give a string; $string() makes one`
    return result?.kind === 'string' ? result.text : ''
  }
  const resolveMap = (member: string, map: TextMap = {}): TextMap => {
    const resolved = new Map<string, string>()
    for (const [key, value] of Object.entries(map)) {
      const name = resolveText(member, key)
      if (name === '' && key !== '') problem ??= `${member}: the name ${key} gave no value`
      if (resolved.has(name)) problem ??= `${member}: ${key} gave the same name as another parameter`
      resolved.set(name, resolveText(member, value))
    }
    return Object.fromEntries(resolved)
  }
  const parameters = {
    PathParameterValues: http.PathParameterValues?.map((value) => resolveText('PathParameterValues', value)),
    HeaderParameters: resolveMap('HeaderParameters', http.HeaderParameters),
    QueryStringParameters: resolveMap('QueryStringParameters', http.QueryStringParameters),
  }
  return problem === undefined ? E.right(parameters) : E.left(problem)
}
