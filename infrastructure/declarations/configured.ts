// Applies the `resources` and `templates` settings at start-up. Nothing is applied until both have been checked.
import * as E from 'fp-ts/lib/Either.js'
import { keyPrefixOf, problemInWords, type Declaration } from '../../domain/declarations/declaration.js'
import { isChange, type Step } from '../../domain/declarations/plan.js'
import { masked } from '../../domain/declarations/stacks.js'
import { streams, type AccountRegion } from '../../domain/event-sourcing/streams.js'
import { isLogicalId } from '../../domain/targets/routes.js'
import { noticeInWords, withoutSecrets, type SetUp } from '../../domain/templates/set-up.js'
import type { Service } from '../api/service.js'
import type { Context } from '../runtime/context.js'
import { readDeclarations } from '../settings/resources.js'
import { homeOf, type Settings } from '../settings/settings.js'
import type { SecretStore } from '../storage/secrets/secret-store.js'
import { OperatorError } from '../support/operator-error.js'
import { Application, CONFIGURATION, stopInWords, type Stop } from './apply.js'
import { deploymentOf, setUpApplication } from './set-ups.js'

const NO_SET_UP: SetUp = { stacks: [], resources: [], others: [], skipped: [], warnings: [], secrets: [] }

const readTemplates = async (settings: Settings): Promise<SetUp> => {
  const { templates = [], parameters } = settings
  if (templates.length === 0) return NO_SET_UP
  const { readSetUp } = await import('../templates/read-set-up.js')
  const read = readSetUp(templates, { home: homeOf(settings), parameters })
  if (E.isLeft(read)) throw new OperatorError(read.left.map(noticeInWords).join('\n'))
  return read.right
}

/** The configuration deletes nothing, so what it no longer declares is only noted. */
const withdraw = (
  context: Context,
  application: Application,
  home: AccountRegion,
  declared: readonly Declaration[],
) => {
  const keys = new Set(declared.map(({ key }) => key))
  const withdrawn = context.projections.declarations
    .all()
    .filter(({ key, inStack }) => key.startsWith(keyPrefixOf(home)) && !inStack && !keys.has(key))
  for (const { key } of withdrawn)
    context.log.warn({ key }, 'A resource is no longer declared. It stays in force until it is deleted.')
  return application.record(withdrawn.map(({ key }) => ({ type: 'DeclarationWithdrawn', key })))
}

/** A route may be meant for a stack that is applied later, so one that names nothing does not stop the start. */
const warnOfUnusedRoutes = ({ log, projections, settings }: Context): void => {
  for (const route of Object.keys(settings.routes))
    if (isLogicalId(route) && projections.declarations.arnsOf(route).length === 0)
      log.warn(
        { route },
        "A route's name is neither an ARN nor a logical id that a stack's targets have. Check its spelling.",
      )
}

/** Applies what has changed in the declared resources and the templates since they were last applied. */
export const applyConfigured = async (context: Context, service: Service, secrets: SecretStore): Promise<void> => {
  const { log, settings } = context
  const setUp = await readTemplates(settings)
  const read = readDeclarations({ ...homeOf(settings), ...settings.resources }, process.env)
  if (E.isLeft(read)) throw new OperatorError(`${read.left.join('. ')}.`)
  const { home, declarations } = read.right
  const failure = (text: string) => new OperatorError(withoutSecrets(text, setUp.secrets))
  const stopped = (stop: Stop) => failure(stopInWords(stop, 'The next start'))

  const apply = async (): Promise<void> => {
    const application = new Application(context, service, secrets, CONFIGURATION)
    const ofSetUp = setUpApplication(context, application, deploymentOf(setUp))
    const byKey = new Map(declarations.map((each) => [each.key, each]))
    const twice = ofSetUp.declarations.flatMap((subject) => {
      const other = !subject.isImplied && byKey.get(subject.key)
      return other ? { subject, predicate: `is also declared at ${other.path}.`, remedy: 'Remove one of the two.' } : []
    })
    // The configuration comes second, so that it can refer by name to what the templates make.
    const planned = await application.plan([...ofSetUp.declarations, ...declarations])
    if (E.isLeft(planned) || twice.length > 0)
      throw failure([...twice, ...(E.isLeft(planned) ? planned.left : [])].map(problemInWords).join('\n'))
    const stepsOf = (isFromSetUp: boolean): Step[] =>
      planned.right.filter(({ declaration }) => (declaration.origin !== undefined) === isFromSetUp)

    const applied = await ofSetUp.take(stepsOf(true))
    if (E.isLeft(applied)) throw stopped(applied.left)
    for (const notice of [...setUp.skipped, ...setUp.warnings, ...applied.right.warnings])
      log.warn({}, noticeInWords(masked(notice, setUp.secrets)))
    for (const { name, home } of setUp.stacks) {
      const changes = applied.right.resources.filter(({ stack, action }) => stack === name && action !== 'unchanged')
      log.info({ stack: name, ...home, changes: changes.length }, 'Applied a stack')
    }

    const stop = await application.take(stepsOf(false))
    if (stop) throw stopped(stop)
    for (const step of stepsOf(false)) {
      const { path, name } = step.declaration
      if (isChange(step))
        log.info({ path, name }, `${step.action === 'create' ? 'Created' : 'Updated'} a declared resource`)
      const warning = application.warningOf(step.declaration)
      if (warning) log.warn({ path, name }, `${warning.message} ${warning.remedy}`)
    }
    if (settings.resources) await withdraw(context, application, home, declarations)
  }
  if (settings.resources || setUp !== NO_SET_UP) await context.withLock(streams.declarations, apply)
  warnOfUnusedRoutes(context)
}
