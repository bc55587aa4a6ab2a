// Lets a test name a resource as its template does, and put a function in the place of a Lambda target.
import { parseArn, stableArn } from '../../../domain/aws/arn.js'
import type { Projections } from '../../../projections/projections.js'
import type { Answer } from '../fakes/answers.js'

/** The members of Lambda's context that the test bus can fill in. */
export interface LambdaContext {
  readonly functionName: string
  readonly invokedFunctionArn: string
  readonly awsRequestId: string
  getRemainingTimeInMillis(): number
}

/** A Lambda handler. Its parameters are left open, so that a handler with any event type can be given as it is. */
export type LambdaHandler = (event: never, context: never) => unknown

/** Returns the ARNs that a logical id names, shortest first. A function has several if its aliases are targets too. */
export const arnsOf = ({ declarations, directory, subscriptions }: Projections, logicalId: string): string[] => {
  const having = declarations.stacks().filter(({ logicalIds }) => logicalIds.some(([id]) => id === logicalId))
  const choices = [...new Set(having.map(({ name }) => `${name}:${logicalId}`))]
  if (choices.length > 1)
    throw new TypeError(`Several stacks have the logical id ${logicalId}. Give ${choices.join(', or ')}.`)
  const inUse = [...subscriptions.all().map(({ targetArn }) => targetArn), ...directory.all().map(({ arn }) => arn)]
  const arns = declarations.arnsOf(logicalId).map((arn) => inUse.findLast((each) => stableArn(each) === arn) ?? arn)
  return arns.sort((a, b) => a.length - b.length)
}

const TIMEOUT_MS = 900_000

/** Returns the script that calls a handler as Lambda would. What it returns is the function's response. */
const answerOf =
  (handler: LambdaHandler): Answer =>
  async ({ body, targetArn, eventIds }) => {
    const context: LambdaContext = {
      functionName: parseArn(targetArn).resource.split(':')[1] ?? '',
      invokedFunctionArn: targetArn,
      awsRequestId: eventIds[0] ?? '',
      getRemainingTimeInMillis: () => TIMEOUT_MS,
    }
    const response: unknown = await handler(JSON.parse(body) as never, context as never)
    return { body: JSON.stringify(response ?? null) }
  }

/** Scripts each function with its handler. */
export const scriptFunctions = (
  arnOf: (name: string) => string,
  functions: Readonly<Record<string, LambdaHandler>>,
  script: (address: string, answer: Answer) => void,
): void => {
  for (const [name, handler] of Object.entries(functions)) {
    if (parseArn(arnOf(name)).service !== 'lambda')
      throw new TypeError(`functions.${name} is not a Lambda function. For any other target, use bus.script.`)
    script(name, answerOf(handler))
  }
}
