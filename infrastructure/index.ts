/// <reference types="node" preserve="true" />
import type { compareTemplates } from './declarations/what-if.js'

export { AWS_QUOTAS, type Quotas } from '../domain/aws/quotas.js'
export type { AccessKey } from './settings/access.js'
export type { ConfiguredSecret } from './settings/configured-secret.js'
export type { Resources } from './settings/resources.js'
export { OperatorError } from './support/operator-error.js'
export type { Log } from './support/log.js'
export type { Settings } from './settings/settings.js'
export { startServer, type Server, type ServerOptions } from './server/server.js'
export { inspectLedger } from './queries/ledger-inspector.js'
export { Unanswerable, type AnswerOf, type Inspector, type RequestOf } from './queries/inspector.js'
export type { Watch } from './queries/sources.js'
export { inspectServer } from './client/server-inspector.js'
export type { Credentials } from './client/signer.js'
export { exportLedger, type Exported, type ExportOptions } from './transfer/export.js'
export { importInto, type Imported, type ImportOptions } from './transfer/import.js'
export type { Answer as RouteAnswer, Invocation, InvocationEntry } from '../domain/targets/invocation.js'
export type { Route, RouteFunction } from './settings/targets.js'
export type { WhatIfTemplates, WhatIfTemplatesRequest } from './declarations/what-if.js'

/** Says what a change of templates would do to a ledger's events. The readers of templates are loaded on first use. */
export const whatIfTemplates: typeof compareTemplates = async (...given) =>
  (await import('./declarations/what-if.js')).compareTemplates(...given)
