import { stableArn } from '../../domain/aws/arn.js'
import type { DeclarationApplied, StackDeclared } from '../../domain/declarations/events.js'
import { stackKeyOf } from '../../domain/declarations/stacks.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

interface Naming {
  readonly stack: string
  readonly logicalId: string
  readonly arn: string
  /** False once the stack no longer gives the resource that logical id. */
  readonly isCurrent: boolean
}

/** Tracks each declaration as it was when last applied, the stacks' logical ids, and what came from templates. */
export const createDeclarations = (tables: Tables) => {
  const applied = tables.resident<string, DeclarationApplied>('declarations')
  const stacks = tables.resident<string, StackDeclared>('declared-stacks')
  const byArn = tables.resident<string, Naming>('logical-ids-by-arn')
  const byLogicalId = tables.resident<string, Naming>('logical-ids')
  const fromTemplates = tables.resident<string, true>('from-templates')

  const index = (stack: StackDeclared, isCurrent: boolean): void => {
    const stackKey = textKey(stackKeyOf(stack))
    for (const [logicalId, arn] of stack.logicalIds) {
      const naming = { stack: stack.name, logicalId, arn, isCurrent }
      const [idKey, arnKey] = [textKey(logicalId), textKey(arn)]
      byArn.set(`${stack.account}/${arnKey}/${stackKey}/${idKey}`, naming)
      byLogicalId.set(`${idKey}/${stack.account}/${stackKey}/${arnKey}`, naming)
    }
  }

  const declare = (stack: StackDeclared): void => {
    const key = textKey(stackKeyOf(stack))
    const before = stacks.get(key)
    if (before) index(before, false)
    stacks.set(key, stack)
    index(stack, true)
  }

  /** The resource's own domain events say so, which leaves no moment in which it exists and is not yet marked. */
  const mark = ({ event, caller }: RecordedEvent<{ readonly type: string; readonly arn: string }>): void => {
    if (event.type.endsWith('Deleted')) fromTemplates.delete(event.arn)
    else if (caller?.source !== undefined) fromTemplates.set(event.arn, true)
  }

  return projection({
    name: 'declarations',

    on: {
      declarations({ event }) {
        if (event.type === 'StackDeclared') declare(event)
        else if (event.type === 'DeclarationApplied') applied.set(event.key, event)
        else applied.delete(event.key)
      },
      connection: mark,
      destination: mark,
    },

    byKey: (key: string) => applied.get(key),
    all: () => valuesOf(applied),
    stacks: () => valuesOf(stacks),
    /** Whether a template has ever created or changed that connection or API destination. */
    isFromTemplate: (arn: string): boolean => fromTemplates.get(arn) === true,
    /** Returns what the account's stacks call a resource of any service, both as `ID` and as `STACK:ID`. */
    logicalIdsOf: (account: string, arn: string): string[] =>
      valuesOf(byArn, startingWith(`${account}/${textKey(stableArn(arn))}/`)).flatMap(
        ({ stack, logicalId, isCurrent }) => (isCurrent ? [logicalId, `${stack}:${logicalId}`] : []),
      ),
    /**
     * Returns what `ID` or `STACK:ID` names, as ARNs without ids. One that has left its stack names what it used to, so
     * that a deleted resource can be investigated. With `account`, it looks only in that account's stacks.
     */
    arnsOf: (given: string, account?: string): string[] => {
      const [, stack, logicalId = given] = /^([\w-]+):(.*)$/.exec(given) ?? []
      const rows = valuesOf(byLogicalId, startingWith(`${textKey(logicalId)}/${account ? `${account}/` : ''}`)).filter(
        (row) => stack === undefined || row.stack === stack,
      )
      const current = rows.filter(({ isCurrent }) => isCurrent)
      return [...new Set((current.length > 0 ? current : rows).map(({ arn }) => arn))]
    },
  })
}
