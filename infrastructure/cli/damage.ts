import type { MaybeDamaged } from '../../projections/queries/readers/damage.js'
import { styled, type Line } from './terminal.js'

/** One warning for each damaged record that an answer rests on. */
export const damageLines = ({ damage = [] }: MaybeDamaged, indent = ''): Line[] =>
  damage.map(({ summary }) => [styled('red', indent + summary)])
