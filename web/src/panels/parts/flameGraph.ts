// Lays folded stacks out as a flame graph.

export interface Box {
  depth: number;
  /** In any unit that all the boxes share. */
  start: number;
  length: number;
  name: string;
  merged?: boolean;
}

interface Node {
  time: number;
  children: Map<string, Node>;
}

/** `stacks` are pairs of "outer;inner" and the time spent in the innermost. Callees come longest first. */
export function flameGraph(stacks: [string, number][]): Box[] {
  const root: Node = { time: 0, children: new Map() };
  for (const [stack, time] of stacks) {
    let node = root;
    node.time += time;
    for (const name of stack.split(";")) {
      const child = node.children.get(name) ?? { time: 0, children: new Map() };
      node.children.set(name, child);
      child.time += time;
      node = child;
    }
  }
  const boxes: Box[] = [];
  const pending = [{ node: root, name: "all", depth: 0, start: 0 }];
  for (const { node, name, depth, start } of pending) {
    boxes.push({ depth, start, length: node.time, name });
    let next = start;
    for (const [callee, child] of [...node.children].sort(([, a], [, b]) => b.time - a.time)) {
      pending.push({ node: child, name: callee, depth: depth + 1, start: next });
      next += child.time;
    }
  }
  return boxes;
}
