import type { Context } from '../../runtime/context.js'

/** Tries work that must not be left undone. If it fails, it goes on in the background and the caller is not told. */
export const runOrKeepTrying = async (context: Context, what: string, work: () => Promise<unknown>): Promise<void> => {
  await work().catch(() => context.inBackground(what, work))
}

/** Waits for work that is due already, so that the caller's next call finds it done. Later work is only scheduled. */
export const runWhenDue = async (
  context: Context,
  dueMs: number,
  what: string,
  work: () => Promise<unknown>,
): Promise<void> => {
  if (dueMs <= context.clock.nowMs()) await runOrKeepTrying(context, what, work)
  else context.clock.at(dueMs, () => context.inBackground(what, work))
}
