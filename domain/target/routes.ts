import { globOf } from '../policy/glob.js'
import { parseArn } from '../api/arn.js'

/** ledgerbus reaches these by itself, so only a pattern that spells out their kind takes them elsewhere. */
const OWN_KIND = /^(api-destination|event-busv2)\//

/** The first route whose pattern fits the target. */
export const routeFor = <Route>(routes: Readonly<Record<string, Route>>, targetArn: string): Route | undefined => {
  const kind = OWN_KIND.exec(parseArn(targetArn).resource)?.[0] ?? ''
  return Object.entries(routes).find(([pattern]) => pattern.includes(kind) && globOf(pattern)(targetArn))?.[1]
}
