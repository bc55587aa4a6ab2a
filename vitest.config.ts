import { defineConfig } from 'vitest/config'

// Tests call only this machine, so its proxy settings must not apply.
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'grpc_proxy', 'no_proxy', 'HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    env: {
      ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, ''])),
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
    maxWorkers: '100%',
    // Loading the SDKs and the runtime anew for each file would take a quarter of the run. So files share a process.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    globalSetup: ['test/support/postgres-setup.ts'],
    setupFiles: ['test/support/seed.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
})
