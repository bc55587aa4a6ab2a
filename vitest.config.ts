import { defineConfig } from 'vitest/config'
import { BaseSequencer } from 'vitest/node'

// Tests call only this machine, so its proxy settings must not apply.
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'grpc_proxy', 'no_proxy', 'HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']

const isSlow = ({ moduleId }) =>
  Number(/\/test\/(e2e|features\/console|properties\/(model|simulator))\//.test(moduleId))

/** A first run has no timings and orders files by size, which would leave one worker alone with a slow file at the end. */
class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a))
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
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
})
