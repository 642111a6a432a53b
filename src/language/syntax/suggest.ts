const MAX_DISTANCE = 2;

/** The candidate that `given` is most likely a misspelling of. */
function nearestName(given: string, candidates: Iterable<string>): string | undefined {
  let nearest: string | undefined;
  let best = Math.min(MAX_DISTANCE, given.length - 1) + 1;
  for (const candidate of candidates) {
    if (candidate === given || Math.abs(candidate.length - given.length) >= best) continue;
    const distance = editDistance(given, candidate);
    if (distance < best) {
      nearest = candidate;
      best = distance;
    }
  }
  return nearest;
}

/** A sentence to append to a detail, with its leading space, or nothing. */
export function didYouMean(given: string, candidates: Iterable<string>): string {
  const nearest = given.length > 200 ? undefined : nearestName(given, candidates);
  return nearest === undefined ? "" : ` Did you mean "${nearest}"?`;
}

function editDistance(left: string, right: string): number {
  let previous = Array.from({ length: right.length + 1 }, (_, index) => index);
  for (let row = 1; row <= left.length; row++) {
    const current = [row];
    for (let column = 1; column <= right.length; column++) {
      const substitution = (previous[column - 1] ?? 0) + (left[row - 1] === right[column - 1] ? 0 : 1);
      current.push(Math.min(substitution, (previous[column] ?? 0) + 1, (current[column - 1] ?? 0) + 1));
    }
    previous = current;
  }
  return previous[right.length] ?? 0;
}
