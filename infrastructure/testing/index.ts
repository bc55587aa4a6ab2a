/// <reference types="node" preserve="true" />
export * from './arbitraries/index.js'
export * from './given.js'
export { times } from './answers.js'
export type { Answer, Attempt, Entry, FixedAnswer, Outcome, Reply, TargetRequest } from './answers.js'
export type { ClientConfig } from './client-config.js'
export * from './laws.js'
export type { ServiceFaults } from './service-faults.js'
export { createTestBus, type TestBus, type TestBusOptions } from './test-bus.js'
