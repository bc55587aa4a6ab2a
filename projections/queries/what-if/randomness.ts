// Takes randomness out of a comparison of two expressions. A shared seed is not enough: a second call of `$uuid()`
// gives another value than the first, so moving or adding a call would show as a change in what the others gave.

const USES_RANDOM = /\$(uuid|random|shuffle)\b/

export const usesRandom = (expression: string): boolean => USES_RANDOM.test(expression)

/** `$random()` still differs between events, so that sampling works. A call with a seed is left as it is. */
const FIXED_FUNCTIONS = `
  $uuid := function() { "00000000-0000-4000-8000-000000000000" };
  $shuffle := $reverse;
  $random := ($real := $random; function($seed) {
    $real($exists($seed) ? $seed : $events.SystemMetadata."aws:EventId")
  });`

/** Rewrites an expression so that every call of a random function gives the same value. */
export const withoutRandomness = (expression: string): string =>
  usesRandom(expression) ? `{% (${FIXED_FUNCTIONS} (${expression.slice(2, -2)})) %}` : expression
