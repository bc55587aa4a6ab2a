import { spawn, type ChildProcess } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { once } from 'node:events'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createIsolatedEvaluator } from '../../../dist/infrastructure/jsonata/isolated-evaluator.js'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { ENDLESS_LOOP, evaluationOf, json, ONE_SLOW_CALL } from './evaluations.js'

const SHORT_LIMIT_MS = 200
const NO_LIMIT_MS = 600_000
const outOfTime = { kind: 'error', message: `The evaluation took longer than ${SHORT_LIMIT_MS} ms` }

/** An evaluator, and the processes it has started. */
const setUp = (timeLimitMs: number) => {
  const processes: ChildProcess[] = []
  const record = (message: unknown) => processes.push((message as { process: ChildProcess }).process)
  subscribe('child_process', record)
  const evaluator = createIsolatedEvaluator({ timeLimitMs })
  onTestFinished(async () => {
    unsubscribe('child_process', record)
    await evaluator.close()
  })
  return { evaluator, processes, evaluate: (sources: string | string[]) => evaluator.evaluate(evaluationOf(sources)) }
}

test('answers many calls as the inline evaluator does, from one process started on first use', async () => {
  const { evaluator, processes } = setUp(NO_LIMIT_MS)
  const inline = createInlineEvaluator()
  const evaluations = Array.from({ length: 1200 }, (_, n) =>
    evaluationOf([`$events + ${n % 7}`, '$uuid() & $now()', 'null', '$eval("1")'], { input: `${n}`, seed: `${n}` }),
  )
  expect(processes).toHaveLength(0)
  const results = await Promise.all(evaluations.map((evaluation) => evaluator.evaluate(evaluation)))
  expect(results).toEqual(await Promise.all(evaluations.map((evaluation) => inline.evaluate(evaluation))))
  expect(processes).toHaveLength(1)
})

test('kills one slow built-in, and reruns the rest of its batch', async () => {
  const { evaluate } = setUp(SHORT_LIMIT_MS)
  const results = await Promise.all([evaluate('1'), evaluate(['2', ONE_SLOW_CALL]), evaluate('3')])
  expect(results).toEqual([[json(1)], [outOfTime, outOfTime], [json(3)]])
})

test('survives one allocation larger than the heap', async () => {
  const { evaluate, processes } = setUp(NO_LIMIT_MS)
  const bomb = `$split(("x")${'.($ & $)'.repeat(26)}, "")`
  const results = await Promise.all([evaluate(bomb), evaluate('1')])
  expect(results).toEqual([[{ kind: 'error', message: expect.stringContaining('10 MiB') }], [json(1)]])
  expect(processes[0]?.signalCode).toBe('SIGABRT')
})

test('a runaway with a long backlog holds up others only once', async () => {
  const { evaluate } = setUp(SHORT_LIMIT_MS)
  let runawaysAnswered = 0
  const backlog = Array.from({ length: 1000 }, () => evaluate(ENDLESS_LOOP))
  for (const call of backlog) call.then(() => runawaysAnswered++, vi.fn())

  for (let n = 0; n < 50; n++) expect(await evaluate(`${n}`)).toEqual([json(n)])
  // Taking turns in one process would have answered a runaway for each of those.
  expect(runawaysAnswered).toBeLessThan(25)
  expect(await backlog[1]).toEqual([outOfTime])
})

test('an expression that is slow but within the limit moves to a second process', async () => {
  const { evaluate, processes } = setUp(3000)
  for (let n = 0; n < 200 && processes.length < 2; n++)
    expect(await evaluate('$count([1..20000].($ * 2))')).toEqual([json(20000)])
  expect(processes).toHaveLength(2)
})

test('a slow expression does not wait behind runaways, however many there are', async () => {
  const { evaluate } = setUp(1000)
  let runawaysAnswered = 0
  for (let n = 0; n < 150; n++) evaluate(`/* ${n % 3} */ ${ENDLESS_LOOP}`).then(() => runawaysAnswered++, vi.fn())

  for (let n = 0; n < 100; n++) expect(await evaluate('$count([1..2000].($ * 2))')).toEqual([json(2000)])
  // Sharing a process with them would have answered a runaway for nearly each of those.
  expect(runawaysAnswered).toBeLessThan(20)
})

test('an evaluation that needs more than the first process allows gets its whole limit in another', async () => {
  const { evaluate, processes } = setUp(SHORT_LIMIT_MS)
  expect(await evaluate(ENDLESS_LOOP)).toEqual([outOfTime])
  expect(processes).toHaveLength(2)
})

test('an expression that runs away on one bus keeps its place on another', async () => {
  const { evaluator } = setUp(SHORT_LIMIT_MS)
  const evaluate = (busId: string, input: string) =>
    evaluator.evaluate(evaluationOf(`$events ? ${ENDLESS_LOOP} : 1`, { busId, input }))
  const order: string[] = []
  await evaluate('bad', '1')
  for (const input of ['2', '3', '4']) evaluate('bad', input).then(() => order.push('bad'), vi.fn())
  await evaluate('good', '0')
  expect(order.length).toBeLessThan(3)
})

test('large results are made one at a time with pauses, in which the others go on', async () => {
  const { evaluate } = setUp(NO_LIMIT_MS)
  const large = `("x")${'.($ & $)'.repeat(23)}`
  await evaluate(large)
  let largeAnswered = 0
  const backlog = Array.from({ length: 100 }, () => evaluate(large))
  for (const call of backlog) call.then(() => largeAnswered++, vi.fn())
  await backlog[0]

  for (let n = 0; n < 50; n++) expect(await evaluate(`${n}`)).toEqual([json(n)])
  expect(largeAnswered).toBeLessThan(20)
})

test('runaways take turns with each other', async () => {
  const { evaluate } = setUp(50)
  const order: string[] = []
  const backlogOf = (name: string, length: number) =>
    Array.from({ length }, () => evaluate(`/* ${name} */ ${ENDLESS_LOOP}`).then(() => order.push(name), vi.fn()))
  backlogOf('long', 1000)
  await Promise.all(backlogOf('short', 3))
  expect(order.length).toBeLessThan(50)
})

test('a process killed from outside is no fault of the expression, and is replaced', async () => {
  const { evaluate, processes } = setUp(NO_LIMIT_MS)
  await evaluate('1')
  const interrupted = evaluate(ENDLESS_LOOP)
  setImmediate(() => processes[0]?.kill('SIGKILL'))
  await expect(interrupted).rejects.toThrow('ended with SIGKILL')
  expect(await evaluate('2')).toEqual([json(2)])
})

test("the process leads a group of its own, which a terminal's Ctrl-C does not reach", async () => {
  const { evaluate, processes } = setUp(NO_LIMIT_MS)
  await evaluate('1')
  // Signal 0 only asks whether there is such a group.
  expect(() => process.kill(-processes[0]!.pid!, 0)).not.toThrow()
})

test('a process that cannot start rejects the call', async () => {
  const { evaluate } = setUp(NO_LIMIT_MS)
  const { execPath } = process
  process.execPath = `${execPath}-missing`
  await expect(evaluate('1').finally(() => (process.execPath = execPath))).rejects.toThrow('ENOENT')
  expect(await evaluate('2')).toEqual([json(2)])
})

test('closing ends the process and rejects what is running, waiting or asked later', async () => {
  const { evaluator, evaluate, processes } = setUp(NO_LIMIT_MS)
  await evaluate('1')
  const running = evaluate(ENDLESS_LOOP).catch(String)
  await new Promise((resolve) => setImmediate(resolve))
  const waiting = evaluate('2').catch(String)
  await evaluator.close()
  expect(processes.map(({ signalCode }) => signalCode)).toEqual(['SIGKILL'])
  for (const call of [running, waiting, evaluate('3').catch(String)]) expect(await call).toContain('closed')
})

/** Runs a program that has used an evaluator once and never closes it. The sandbox shares its standard output. */
const runParent = async (then: string) => {
  const module = new URL('../../../dist/infrastructure/jsonata/isolated-evaluator.js', import.meta.url)
  const program = `
    import childProcess from 'node:child_process'
    import { syncBuiltinESMExports } from 'node:module'
    import { createIsolatedEvaluator } from '${module}'
    const { fork } = childProcess
    childProcess.fork = (path, args, options) => fork(path, args, { ...options, stdio: options.stdio.with(1, 1) })
    syncBuiltinESMExports()
    const evaluator = createIsolatedEvaluator({ timeLimitMs: ${NO_LIMIT_MS} })
    console.log((await evaluator.evaluate(${JSON.stringify(evaluationOf('"answered"'))}))[0].text)
    ${then}`
  const parent = spawn(process.execPath, ['--input-type=module', '--eval', program])
  const output = parent.stdout.toArray()
  // The pipe closes only when both processes have gone.
  const [code, signal] = await once(parent, 'close')
  return { output: (await output).join('').trim(), ended: signal ?? code }
}

test('an idle evaluator lets its parent exit, and goes with it', async () => {
  expect(await runParent('')).toEqual({ output: 'answered', ended: 0 })
})

test('a process that is stuck does not outlive a parent that is killed outright', async () => {
  const outcome = await runParent(`
    evaluator.evaluate(${JSON.stringify(evaluationOf(ENDLESS_LOOP))})
    setImmediate(() => process.kill(process.pid, 'SIGKILL'))`)
  expect(outcome).toEqual({ output: 'answered', ended: 'SIGKILL' })
})
