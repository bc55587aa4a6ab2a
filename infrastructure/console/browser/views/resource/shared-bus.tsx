import { parseResourceArn } from '../../../../../domain/aws/arn.js'
import { Badge } from '../../parts/badge.js'
import { Heading } from '../../parts/layout.js'
import { Notice } from '../../parts/notices.js'
import { linkTo } from '../../route.js'

export const SharedBusPage = ({ arn }: { arn: string }) => {
  const { name, account } = parseResourceArn(arn)
  return (
    <>
      <Heading title={name} above="Bus" beside={<Badge tone="quiet">Shared</Badge>} below={<code>{arn}</code>}>
        <a class="button" href={linkTo('events', { bus: arn })}>
          Events
        </a>
      </Heading>
      <Notice>
        This bus belongs to account {account}, which alone sees its configuration and history. You can search the events
        that matched your subscribers.
      </Notice>
    </>
  )
}
