// Each part is mutated in a run of its own, against its own quick tests. In one run, every mutant of a subscriber's
// rules that survived would also pay for all the tests of delivery, which create subscribers.
// Generated cases are left out: they are slow to load and to shrink, and a rule deserves an example of its own.
const TESTS = {
  subscriber: ['test/domain/subscriber/!(properties).test.ts'],
  delivery: ['test/domain/delivery/*.test.ts', 'test/delivery/!(histories).test.ts'],
}

const { MUTATE: part } = process.env
if (!Object.hasOwn(TESTS, part)) throw new Error(`Set MUTATE to ${Object.keys(TESTS).join(' or ')}.`)

export const tests = TESTS[part]
const folder = `coverage/mutation/${part}`

export default {
  mutate: [`domain/${part}/**/*.ts`],
  testRunner: 'vitest',
  plugins: ['@stryker-mutator/vitest-runner'],
  // The tests are chosen above. Finding the related ones would walk the imports again for every mutant.
  vitest: { configFile: 'vitest.mutation.config.ts', related: false },
  coverageAnalysis: 'perTest',
  concurrency: 1,
  // A timeout counts as a kill, so a busy machine must not cause one. Endless loops are caught by their count instead.
  timeoutMS: 60_000,
  thresholds: { high: 95, low: 90, break: 90 },
  disableTypeChecks: false,
  ignorePatterns: ['coverage', 'dist', 'docs', '.ledgerbus*'],
  tempDirName: `${folder}/sandbox`,
  incremental: true,
  incrementalFile: `${folder}/incremental.json`,
  reporters: ['progress', 'clear-text', 'html'],
  clearTextReporter: { reportTests: false, logTests: false },
  htmlReporter: { fileName: `${folder}/report.html` },
}
