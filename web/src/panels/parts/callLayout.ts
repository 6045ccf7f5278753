// Puts callers to the left of those that they call.

export interface Call {
  from: string;
  to: string;
}

export interface Place {
  column: number;
  row: number;
}

export function layOut(calls: Call[]): Map<string, Place> {
  const callees = (name: string) =>
    calls.filter(({ from, to }) => from === name && to !== name).map(({ to }) => to);
  const isCalled = (name: string) => calls.some(({ from, to }) => to === name && from !== name);
  const names = [...new Set(calls.flatMap(({ from, to }) => [from, to]))];
  const roots = names.filter((name) => !isCalled(name));

  // In a depth-first order, only a call that closes a circle goes backwards.
  const seen = new Set<string>();
  const order: string[] = [];
  function visit(name: string): void {
    if (seen.has(name)) return;
    seen.add(name);
    callees(name).forEach(visit);
    order.unshift(name);
  }
  [...roots, ...names].forEach(visit);

  const columns = new Map<string, number>();
  const columnOf = (name: string) => columns.get(name) ?? 0;
  order.forEach((name, i) => {
    for (const next of callees(name))
      if (order.indexOf(next) > i) columns.set(next, Math.max(columnOf(next), columnOf(name) + 1));
  });
  for (const root of roots)
    if (callees(root).length) columns.set(root, Math.min(...callees(root).map(columnOf)) - 1);

  const filled: number[] = [];
  return new Map(
    [...seen].map((name) => {
      const column = columnOf(name);
      const row = filled[column] ?? 0;
      filled[column] = row + 1;
      return [name, { column, row }];
    }),
  );
}
