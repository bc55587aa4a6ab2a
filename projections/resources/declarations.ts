import { stableArn } from '../../domain/aws/arn.js'
import type { DeclarationApplied, StackDeclared } from '../../domain/declarations/events.js'
import { stackKeyOf } from '../../domain/declarations/stacks.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** Tracks each declaration as it was when last applied, the stacks' logical ids, and what came from templates. */
export const createDeclarations = (tables: Tables) => {
  const applied = tables.resident<string, DeclarationApplied>('declarations')
  const stacks = tables.resident<string, StackDeclared>('declared-stacks')
  const idsByArn = tables.resident<string, string>('logical-ids-by-arn')
  const arnsById = tables.resident<string, { arn: string; isCurrent: boolean }>('arns-by-logical-id')
  const fromTemplates = tables.resident<string, true>('from-templates')

  /** Lists a stack's rows of the two indexes. A resource is `ID`, and also `STACK:ID`. */
  const rowsOf = (stack: StackDeclared | undefined) =>
    (stack?.logicalIds ?? []).flatMap(([logicalId, arn]) =>
      [logicalId, `${stack!.name}:${logicalId}`].map((id) => {
        const [idKey, arnKey, stackKey] = [id, arn, stackKeyOf(stack!)].map(textKey)
        const { account } = stack!
        return {
          id,
          arn,
          byArn: `${account}/${arnKey}/${stackKey}/${idKey}`,
          byId: `${idKey}/${account}/${stackKey}/${arnKey}`,
        }
      }),
    )

  const declare = (stack: StackDeclared): void => {
    const key = textKey(stackKeyOf(stack))
    for (const { arn, byArn, byId } of rowsOf(stacks.get(key))) {
      idsByArn.delete(byArn)
      arnsById.set(byId, { arn, isCurrent: false })
    }
    stacks.set(key, stack)
    for (const { id, arn, byArn, byId } of rowsOf(stack)) {
      idsByArn.set(byArn, id)
      arnsById.set(byId, { arn, isCurrent: true })
    }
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
    /** Returns what the account's stacks call the resource, which may be of any service. */
    logicalIdsOf: (account: string, arn: string): string[] =>
      valuesOf(idsByArn, startingWith(`${account}/${textKey(stableArn(arn))}/`)),
    /**
     * Returns what a logical id names, as ARNs without ids. One that has left its stack names what it used to, so that a
     * deleted resource can be investigated. With `account`, it looks only in that account's stacks.
     */
    arnsOf: (logicalId: string, account?: string): string[] => {
      const rows = valuesOf(arnsById, startingWith(`${textKey(logicalId)}/${account ? `${account}/` : ''}`))
      const current = rows.filter(({ isCurrent }) => isCurrent)
      return [...new Set((current.length > 0 ? current : rows).map(({ arn }) => arn))]
    },
  })
}
