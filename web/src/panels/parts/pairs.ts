// Reads the pairs of events that `latency` and `why` name in their notes and hints, as options of a command.

export type Pairing = Record<string, string>;

const OPTION = /--(from|to|key|to-key) ((?:'[^']*'|\\.|[^\s'\\])+)/g;
const unquote = (word: string): string => word.replace(/'([^']*)'|\\(.)/g, "$1$2");

export function pairingsIn(texts: readonly (string | null | undefined)[]): Pairing[] {
  const found = texts
    .flatMap((text) => text?.split("\n") ?? [])
    .map((line) =>
      Object.fromEntries([...line.matchAll(OPTION)].map(([, name = "", word = ""]) => [name, unquote(word)])),
    );
  return found.filter(({ from, to }) => from && to && from !== "EVENT");
}
