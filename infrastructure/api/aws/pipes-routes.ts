// The Pipes API is REST. A method and a path name the operation, and some members travel in the path or the query.
import * as E from 'fp-ts/lib/Either.js'
import type { OperationName } from '../apis.js'
import type { WireRequest } from '../wire.js'

type PipesOperation = OperationName<'pipes'>

interface Route {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  /** Braces enclose the member that is in the path. */
  readonly path: string
  /** Whether the other members are in a JSON body. Otherwise they are in the query. */
  readonly hasBody?: true
}

const ROUTES: Record<PipesOperation, Route> = {
  CreatePipe: { method: 'POST', path: '/v1/pipes/{Name}', hasBody: true },
  UpdatePipe: { method: 'PUT', path: '/v1/pipes/{Name}', hasBody: true },
  DeletePipe: { method: 'DELETE', path: '/v1/pipes/{Name}' },
  StartPipe: { method: 'POST', path: '/v1/pipes/{Name}/start' },
  StopPipe: { method: 'POST', path: '/v1/pipes/{Name}/stop' },
  DescribePipe: { method: 'GET', path: '/v1/pipes/{Name}' },
  ListPipes: { method: 'GET', path: '/v1/pipes' },
  TagResource: { method: 'POST', path: '/tags/{resourceArn}', hasBody: true },
  UntagResource: { method: 'DELETE', path: '/tags/{resourceArn}' },
  ListTagsForResource: { method: 'GET', path: '/tags/{resourceArn}' },
}

const LABEL = /\{(\w+)\}/

/** As in the other protocols, the path may have a prefix, such as a reverse proxy's. */
const PATTERNS = Object.entries(ROUTES).map(([operation, route]) => ({
  ...route,
  operation,
  pattern: new RegExp(`${route.path.replace(LABEL, '(?<$1>[^/]+)')}$`),
}))

export const isPipesPath = (path: string): boolean => /^[^?]*\/(v1\/pipes($|[/?])|tags\/)/.test(path)

/** A label that is not valid percent-encoding is left as it is, and then fails validation. */
const decoded = (label: string): string => {
  try {
    return decodeURIComponent(label)
  } catch {
    return label
  }
}

const membersIn = (query: URLSearchParams): object => {
  const limit = query.get('Limit')
  return {
    ...Object.fromEntries(query),
    ...(limit !== null && /^-?\d+$/.test(limit) && { Limit: Number(limit) }),
    ...(query.has('tagKeys') && { tagKeys: query.getAll('tagKeys') }),
  }
}

/** Finds the operation, and the members that are not in the body. Returns `undefined` if no route matches. */
export const matchRoute = ({ method, path }: WireRequest) => {
  const queryAt = path.includes('?') ? path.indexOf('?') : path.length
  for (const { operation, pattern, hasBody, ...route } of PATTERNS) {
    const match = route.method === method && pattern.exec(path.slice(0, queryAt))
    if (!match) continue
    const labels = Object.entries(match.groups ?? {}).map(([name, label]) => [name, decoded(label)] as const)
    const members = {
      ...(!hasBody && membersIn(new URLSearchParams(path.slice(queryAt)))),
      ...Object.fromEntries(labels),
    }
    return { operation, hasBody, members: members as Readonly<Record<string, unknown>> }
  }
  return undefined
}

/** Does the reverse for a client. A `Left` names the member that the path needs, if the input lacks it. */
export const routeTo = (operation: PipesOperation, input: Readonly<Record<string, unknown>>) => {
  const { method, path, hasBody } = ROUTES[operation]
  const label = LABEL.exec(path)?.[1] ?? ''
  const { [label]: value, ...rest } = input
  if (label && (typeof value !== 'string' || value === '')) return E.left(label)
  const pairs = Object.entries(hasBody ? {} : rest).flatMap(([name, values]) =>
    [values ?? []].flat().map((each) => `${encodeURIComponent(name)}=${encodeURIComponent(each as string)}`),
  )
  const query = pairs.length > 0 ? `?${pairs.join('&')}` : ''
  return E.right({
    method,
    path: path.replace(LABEL, () => encodeURIComponent(String(value))) + query,
    body: hasBody && rest,
  })
}
