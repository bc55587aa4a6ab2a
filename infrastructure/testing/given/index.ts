// Given a history, when a request arrives, what is decided? These run the deciders alone: no runtime, and no waiting.
export { givenApiDestination } from './api-destination.js'
export { givenArchive, givenReplay } from './archive.js'
export { givenBus } from './bus.js'
export { givenClassicBus } from './classic-bus.js'
export { givenConnection } from './connection.js'
export { givenRule } from './rule.js'
export type { Scenario } from './scenario.js'
export { given } from './subscriber.js'
