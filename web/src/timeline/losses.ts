// The stretches in which the tracer lost events.
import { computed } from "@preact/signals";
import type { Row } from "../api";
import * as store from "../store";
import type { Context } from "./canvas";
import type { Scale } from "./scale";

export const losses = computed(() =>
  [...(store.status.value?.losses ?? [])].sort((a, b) => Number(a.begin - b.begin)),
);

type Losses = typeof losses.value;

/** A CPU suffers from its own losses, and any other row from all of its host's. */
export const lossesOf = (row: Row): Losses =>
  losses.value.filter(
    ({ host, cpu }) =>
      host === row.host && (row.kind !== "cpu" || cpu === null || row.id === `c/${host}/${cpu}`),
  );

/** Fills each pixel once, however many losses overlap there. */
export function fillLosses(context: Context, scale: Scale, some: Losses, y: number, height: number): void {
  let filledTo = 0;
  for (const loss of some) {
    if (!scale.shows(loss)) continue;
    const left = Math.max(filledTo, Math.floor(scale.near(loss.begin)));
    filledTo = Math.max(filledTo, Math.floor(scale.near(loss.end)) + 1);
    context.fillRect(left, y, filledTo - left, height);
  }
}
