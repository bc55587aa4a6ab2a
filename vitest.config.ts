import { defaultExclude, defineConfig } from 'vitest/config'
import { BaseSequencer } from 'vitest/node'

// Tests call only this machine, so its proxy settings must not apply.
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'grpc_proxy', 'no_proxy', 'HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']

/** Folders and files that take the most CPU time. They run first, and the quick run leaves them out. */
const SLOW = [
  'test/e2e/',
  'test/features/console/',
  'test/properties/model/',
  'test/properties/simulator/',
  'test/properties/leaks/',
  'test/properties/laws/breaches.test.ts',
  'test/domain/pattern/filter-index.test.ts',
  'test/domain/pattern/fuzz.test.ts',
  'test/domain/pattern/reference.test.ts',
  'test/features/delivery/slow-parts.test.ts',
  'test/features/delivery/storms.test.ts',
  'test/features/delivery/undelivered.test.ts',
  'test/features/investigations/account-scope.test.ts',
  'test/features/investigations/what-if-predictions.test.ts',
  'test/features/pipes/aws-sources.test.ts',
  'test/infrastructure/cli/subscribe.test.ts',
  'test/infrastructure/jsonata/isolated-evaluator.test.ts',
  'test/infrastructure/storage/event-store/kurrentdb-faults.test.ts',
  'test/infrastructure/testing/example-types.test.ts',
]

const QUICK = ['domain', 'projections', 'features/api', 'features/delivery', 'features/pipes', 'features/rules']

const isSlow = ({ moduleId }) => Number(SLOW.some((path) => moduleId.includes(`/${path}`)))

/** A first run has no timings and orders files by size, which would leave one worker alone with a slow file at the end. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a))
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'quick' ? QUICK.map((folder) => `test/${folder}/**/*.test.ts`) : ['test/**/*.test.ts'],
    exclude: [...defaultExclude, ...(mode === 'quick' ? SLOW : [])],
    env: {
      ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, ''])),
      // Node reads this file at every start, which can take longer than the rest of starting.
      NODE_EXTRA_CA_CERTS: '',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
    maxWorkers: '100%',
    // Loading the SDKs and the runtime anew for each file would take a quarter of the run. So files share a process.
    isolate: false,
    sequence: { sequencer: SlowFirst },
    restoreMocks: true,
    unstubEnvs: true,
    globalSetup: ['test/support/postgres-setup.ts'],
    setupFiles: ['test/support/seed.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
}))
