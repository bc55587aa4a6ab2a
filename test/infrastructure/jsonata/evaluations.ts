import type { Evaluation } from '../../../domain/targets/transform/expression.js'

export const evaluationOf = (sources: string | string[], rest: Partial<Evaluation> = {}): Evaluation => ({
  expressions: [sources].flat().map((source) => `{% ${source} %}`),
  input: '{"Data":{"parcel":"P7","kg":3,"none":null,"empty":[]}}',
  nowMs: Date.UTC(2001, 1, 3, 4, 5, 6),
  seed: 'seed',
  ...rest,
})

export const json = (value: unknown) => ({ kind: 'json', text: JSON.stringify(value) })
export const string = (text: string) => ({ kind: 'string', text })

export const ENDLESS_LOOP = '($loop := function() { $loop() }; $loop())'
/** Minutes inside one call of a built-in function, where no check between steps can reach. */
export const ONE_SLOW_CALL = '$distinct([1..1000000])'
