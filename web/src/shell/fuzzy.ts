/** How well a text matches a query, lower being better; null unless it has each word's letters in order. */
function distance(text: string, words: string[]): number | null {
  let total = 0;
  for (const word of words) {
    const whole = text.indexOf(word);
    if (whole >= 0) {
      total += whole;
      continue;
    }
    let at = 0;
    for (const letter of word) {
      at = text.indexOf(letter, at) + 1;
      if (!at) return null;
    }
    total += 1000 + at;
  }
  return total;
}

/** The items that match, best first. */
export function fuzzyFind<T>(items: readonly T[], query: string, textOf: (item: T) => string): T[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return items
    .flatMap((item) => {
      const score = distance(textOf(item).toLowerCase(), words);
      return score === null ? [] : { item, score };
    })
    .sort((a, b) => a.score - b.score)
    .map(({ item }) => item);
}
