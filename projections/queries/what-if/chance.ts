// One seed is not enough to take chance out of a comparison: a second call of `$uuid()` gives another value than the
// first, so moving a call, or adding one before it, would show as a change in what the others gave.

const USES_RANDOM = /\$(uuid|random|shuffle)\b/

export const usesChance = (expression: string): boolean => USES_RANDOM.test(expression)

/** `$random()` still differs from one event to the next, so that a sample is a sample. With a seed it is no chance. */
const STAND_INS = `
  $uuid := function() { "00000000-0000-4000-8000-000000000000" };
  $shuffle := $reverse;
  $random := ($real := $random; function($seed) {
    $real($exists($seed) ? $seed : $events.SystemMetadata."aws:EventId")
  });`

/** The same expression, in which every call of a random function gives the same value. */
export const withoutChance = (expression: string): string =>
  usesChance(expression) ? `{% (${STAND_INS} (${expression.slice(2, -2)})) %}` : expression
