// Hooks that run a query for a view, and that poll it if the view is live.
import { useEffect, useState } from 'preact/hooks'
import type { AnswerOf, RequestOf } from '../../../queries/inspector.js'
import type { QueryName } from '../../../queries/registry.js'
import type { Watch } from '../../../queries/sources.js'
import { ask, askAll, Refused } from './api.js'
import { report } from './connection.js'

const LIVE_INTERVAL_MS = 1500
/** A live view waits this many times as long as its query took, so that an open tab does not keep a bus busy. */
const POLL_DELAY_FACTOR = 10
/** A query may have been slow only because the server hung, and the view must not then stay behind for long. */
const POLL_DELAY_MS_MAX = 10_000

export interface QueryState<Answer> {
  /** While `isLoading`, this is the answer to the previous query. */
  readonly answer?: Answer
  readonly error?: Error
  readonly isLoading: boolean
  /** From 0 to 1, during long work. */
  readonly progress?: number
  readonly retry: () => void
}

export interface LoadContext<Answer> extends Watch {
  /** The previous answer of a live view. */
  readonly previous?: Answer
  /** Shows part of an answer that is slow to finish. */
  readonly onPart: (part: Answer) => void
}

interface Options {
  readonly isLive?: boolean
}

const page = new EventTarget()

/** Runs every query on the page again. */
export const refreshAll = (): void => void page.dispatchEvent(new Event('stale'))

const waitToPoll = async (ms: number, signal: AbortSignal): Promise<void> => {
  await new Promise((resolve) => setTimeout(resolve, ms))
  if (document.hidden)
    await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true, signal }))
}

/** Calls `load` whenever `key` changes, and aborts the previous call. */
export const useLoaded = <Answer>(
  key: unknown,
  load: (asking: LoadContext<Answer>) => Promise<Answer>,
  { isLive = false }: Options = {},
): QueryState<Answer> => {
  const [round, setRound] = useState(0)
  const [state, setState] = useState<Omit<QueryState<Answer>, 'isLoading' | 'retry'> & { settled?: string }>({})
  const retry = () => setRound((last) => last + 1)
  const asked = JSON.stringify([key, isLive, round])

  useEffect(() => {
    const controller = new AbortController()
    const { signal } = controller
    const show = (change: (last: typeof state) => typeof state) => signal.aborted || setState(change)
    const keepAsking = async () => {
      let previous: Answer | undefined
      do {
        const startedMs = performance.now()
        const isFirst = previous === undefined
        try {
          previous = await load({
            signal,
            previous,
            onProgress: isFirst ? (done, total) => show((last) => ({ ...last, progress: done / total })) : undefined,
            onPart: (answer) => isFirst && show((last) => ({ answer, progress: last.progress })),
          })
          show(() => ({ answer: previous, settled: asked }))
        } catch (error) {
          show(() => ({ answer: previous, error: error as Error, settled: asked }))
          if (error instanceof Refused) return
        }
        const backoffMs = isFirst ? 0 : Math.min(POLL_DELAY_MS_MAX, POLL_DELAY_FACTOR * (performance.now() - startedMs))
        if (isLive) await waitToPoll(Math.max(LIVE_INTERVAL_MS, backoffMs), signal)
      } while (isLive && !signal.aborted)
    }
    void keepAsking()
    page.addEventListener('stale', retry, { signal })
    return () => controller.abort()
  }, [asked])

  const isLoading = state.settled !== asked
  const hasFailed = isLive && !isLoading && state.error !== undefined
  useEffect(() => (hasFailed ? report('failed live view') : undefined), [hasFailed])
  return {
    answer: state.answer,
    error: isLoading ? undefined : state.error,
    progress: state.progress,
    isLoading,
    retry,
  }
}

export const useQuery = <Name extends QueryName>(name: Name, request: RequestOf<Name>, options?: Options) =>
  useLoaded<AnswerOf<Name>>([name, request], (watch) => ask(name, request, watch), options)

export const useQueryRows = <Name extends QueryName>(name: Name, request: RequestOf<Name>, options?: Options) =>
  useLoaded<AnswerOf<Name>[]>([name, request], (watch) => askAll(name, request, watch), options)
