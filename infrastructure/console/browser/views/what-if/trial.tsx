import type { ComponentChildren } from 'preact'
import { EXAMPLES_USUAL } from '../../../../../projections/investigations/what-if/examples.js'
import type { ShownEvent } from '../../../../../projections/investigations/search/shown-event.js'
import type { WhatIf, WhatIfRequest } from '../../../../../projections/investigations/what-if/what-if.js'
import type { Watch } from '../../../../inspection/sources.js'
import { Changes } from '../../parts/changes.js'
import { Code, Preview, Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { Card, Stat, Time } from '../../parts/layout.js'
import { Answered, Notice } from '../../parts/states.js'
import { linkTo, linkWith } from '../../route.js'
import { ask } from '../../server/questions.js'
import { useLoaded } from '../../server/use-answer.js'
import { number, spelledOut } from '../../words.js'

const MORE_EXAMPLES = '25'

const Examples = ({ answer, reference }: { answer: WhatIf; reference: string }) => {
  const section = <Example extends ShownEvent>(
    title: string,
    count: number,
    examples: readonly Example[],
    detailOf?: (example: Example) => ComponentChildren,
  ) =>
    count > 0 && (
      <Card
        title={title}
        tools={
          <span class="muted">
            {count > examples.length ? `the first ${examples.length} of ${number(count)}` : number(count)}
            {count > examples.length &&
              examples.length <= EXAMPLES_USUAL && [
                ' · ',
                <a href={linkWith({ examples: MORE_EXAMPLES })}>show more</a>,
              ]}
          </span>
        }
      >
        <ul class="examples">
          {examples.map((example) => (
            <li>
              <a class="entry" href={linkTo('event', { id: example.eventId, subscriber: reference })}>
                <Time time={example.time} />
              </a>
              <Preview text={'text' in example.data ? example.data.text : undefined} />
              {detailOf && <div>{detailOf(example)}</div>}
            </li>
          ))}
        </ul>
      </Card>
    )
  const { examples } = answer
  return (
    <>
      {section('No longer matched', answer.noLongerMatched, examples.noLongerMatched)}
      {section('Newly matched', answer.newlyMatched, examples.newlyMatched)}
      {section('Failing to transform', answer.transformFailures, examples.transformFailures, ({ failure }) => (
        <Notice tone="bad">
          <Text text={failure} />
        </Notice>
      ))}
      {section('Sent differently', answer.payloadChanged, examples.payloadChanged, (example) => (
        <>
          <Changes changes={example.differences} />
          {example.hasMoreDifferences && <p class="muted">and more</p>}
        </>
      ))}
      {section('No longer failing to transform', answer.noLongerFailing, examples.noLongerFailing)}
    </>
  )
}

const Request = ({ answer, update }: { answer: WhatIf; update: object }) => {
  const text = JSON.stringify({ SubscriberArn: answer.subscriberArn, ...update }, undefined, 2)
  return (
    <Card title="UpdateSubscriber request" tools={<Copy label="Copy request" text={() => text} />}>
      <div class="stack padded">
        {answer.changes.length > 0 && <Changes changes={answer.changes} />}
        <Code text={text} />
        {!answer.imported && (
          <p class="muted">
            To apply it, save it and run <code>ledgerbus call UpdateSubscriber @FILE</code>
          </p>
        )}
      </div>
    </Card>
  )
}

export const Trial = ({ request, reference }: { request: WhatIfRequest; reference: string }) => {
  // The request to copy is kept with its answer, so the two never disagree while another is being tried.
  const asked = useLoaded(request, async (watch: Watch) => ({
    answer: await ask('whatIf', request, watch),
    ...request,
  }))
  return (
    <Answered asked={asked} doing="Trying it on the retained events">
      {({ answer, update }) => (
        <>
          <Notice tone={answer.refusal || answer.transformFailures > 0 ? 'bad' : answer.harmless ? 'good' : 'info'}>
            <strong role="status">{spelledOut(answer.summary)}</strong>
            {[answer.basis ?? [], answer.notes].flat().map((note) => (
              <p>{spelledOut(note)}</p>
            ))}
          </Notice>
          {answer.window && (
            <dl class="stats">
              <Stat label="Newly matched" value={answer.newlyMatched} tone="info" />
              <Stat label="No longer matched" value={answer.noLongerMatched} tone="warn" />
              <Stat label="Sent differently" value={answer.payloadChanged} tone="info" />
              <Stat label="Failing to transform" value={answer.transformFailures} tone="bad" />
            </dl>
          )}
          <Examples answer={answer} reference={reference} />
          {answer.window && <Request answer={answer} update={update} />}
        </>
      )}
    </Answered>
  )
}
