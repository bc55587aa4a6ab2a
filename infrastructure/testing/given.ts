// Given a history, when a request arrives, what is decided? These run the deciders alone: no runtime, and no waiting.
export { givenApiDestination } from './given/api-destination.js'
export { givenBus } from './given/bus.js'
export { givenConnection } from './given/connection.js'
export type { Scenario } from './given/scenario.js'
export { given } from './given/subscriber.js'
