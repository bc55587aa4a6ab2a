/// <reference types="node" preserve="true" />
export * from './arbitraries/index.js'
export * from './given/index.js'
export { times } from './fakes/answers.js'
export type { Answer, Attempt, Entry, FixedAnswer, Outcome, Reply, TargetRequest } from './fakes/answers.js'
export type { ClientConfig } from './bus/client-config.js'
export * from './laws.js'
export type { ServiceFaults } from './fakes/service-faults.js'
export { createTestBus, type TestBus, type TestBusOptions } from './bus/test-bus.js'
