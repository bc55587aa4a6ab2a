import { defineConfig } from 'vitest/config'
import { tests } from './stryker.config.js'
import suite from './vitest.config.js'

// Stryker starts a worker for every mutant, so loading costs more than testing: the files share their modules.
export default defineConfig({ test: { ...suite.test, include: tests, isolate: false } })
