import { defineConfig } from 'vitest/config'
import { BaseSequencer } from 'vitest/node'
import { tests } from './stryker.config.js'

const isSlow = ({ moduleId }) => Number(moduleId.endsWith('/bounds.test.ts'))

/** A mutant's run ends at its first failure, so the tests that need thousands of events go last. */
class SlowLast extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => isSlow(a) - isSlow(b))
  }
}

// Stryker starts a worker for every mutant, so loading costs more than testing. The files share their modules, and go
// without the suite's set-up, which is for databases and generated cases.
export default defineConfig({
  test: { include: tests, isolate: false, testTimeout: 60_000, sequence: { sequencer: SlowLast } },
})
