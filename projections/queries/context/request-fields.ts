// The codecs that queries' requests are built from. In a URL everything is text, so each accepts text too.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { flag, integer, list, oneOf, text, type Shape } from '../../../domain/aws/shape.js'
import { KINDS } from '../../resources/kinds.js'
import { TIME_FORMS, timeOf } from './time.js'

const orText = <A>(shape: Shape<A>, read: (given: string) => unknown): Shape<A> =>
  new t.Type<A>(
    shape.name,
    shape.is,
    (value, context) => shape.validate(typeof value === 'string' ? read(value) : value, context),
    t.identity,
  )

export const yesOrNo = orText(flag, (given) => (given === 'true' ? true : given === 'false' ? false : given))

export const count = (max: number) =>
  orText(integer({ min: 0, max }), (given) => (/^\d+$/.test(given) ? Number(given) : given))

export const several = <A>(item: Shape<A>, max: number) =>
  orText(list(item, { min: 1, max }), (given) => given.split(','))

/** A name, `BUS/NAME` or an ARN. */
export const resourceName = text({ min: 1, max: 1600 })

/** A time in any of `TIME_FORMS`. `timeOf` turns it into milliseconds. */
export const moment: Shape<string> = new t.Type<string>(
  'moment',
  t.string.is,
  (value, context) =>
    E.flatMap(text().validate(value, context), (given) =>
      Number.isNaN(timeOf(given, 0)) ? t.failure(given, context, `be ${TIME_FORMS}`) : t.success(given),
    ),
  t.identity,
)

export const resourceKind = oneOf(...KINDS)
