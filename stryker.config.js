// Each part is mutated in a run of its own, against the direct tests in its folder of test/domain. Those of the runtime
// take far longer, and mostly hang on a mutant rather than fail.
// Generated cases are left out: they are slow to load and to shrink, and a rule deserves an example of its own.
const FOLDERS = { subscriber: 'domain/aggregates/subscriber', delivery: 'domain/delivery' }
const PARTS = Object.keys(FOLDERS)

const { MUTATE: part } = process.env
if (!PARTS.includes(part)) throw new Error(`Set MUTATE to ${PARTS.join(' or ')}.`)

export const tests = [`test/${FOLDERS[part]}/!(properties).test.ts`]
const folder = `coverage/mutation/${part}`

export default {
  mutate: [`${FOLDERS[part]}/**/*.ts`],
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
