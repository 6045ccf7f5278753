import { beforeEach, expect, test } from "vitest";
import { readFragment, writeFragment } from "./address";
import type { Status } from "./api";
import * as store from "./store";

const BEGIN = 1_700_000_000_000_000_001n;

beforeEach(() => {
  store.status.value = { begin: BEGIN, end: BEGIN + 1_000_000n } as Status;
  readFragment("");
});

test("the first view has an empty fragment", () => {
  expect(writeFragment()).toBe("");
});

test("a view comes back from its fragment, whatever its texts hold", () => {
  const awkward = 'a,b & c=#"%';
  store.setWindow({ begin: BEGIN + 2n, end: BEGIN + 103n });
  store.view.value = "resources";
  store.layers.value = [];
  store.filter.value = awkward;
  store.collapsed.value = [awkward, "h/1"];
  store.setSetting("key", awkward);
  store.mark(BEGIN, awkward);
  store.mark(BEGIN + 1n, "");
  const fragment = writeFragment();

  readFragment("");
  expect(store.layers.value).toEqual(["path"]);
  readFragment(fragment);
  expect(store.zoom.value).toEqual({ begin: BEGIN + 2n, end: BEGIN + 103n });
  expect([store.view.value, store.layers.value, store.filter.value]).toEqual(["resources", [], awkward]);
  expect(store.markers.value).toEqual([
    { time: BEGIN, name: awkward },
    { time: BEGIN + 1n, name: "" },
  ]);
  expect([store.collapsed.value, store.settings.value]).toEqual([[awkward, "h/1"], { key: awkward }]);
});

test("a link from the command line asks for the path over its span", () => {
  readFragment(`begin=${BEGIN + 1000n}&end=${BEGIN + 2200n}&host=db&thread=221`);
  expect(store.pathQuery.value).toMatchObject({
    begin: BEGIN + 1000n,
    end: BEGIN + 2200n,
    host: "db",
    thread: "221",
  });
  expect(store.zoom.value).toEqual({ begin: BEGIN + 900n, end: BEGIN + 2300n });
});

test("nonsense in a fragment leaves the defaults", () => {
  readFragment("begin=9&end=x&view=nope&select=5,1&cursor=1e9&marks=,,z&theme=%");
  expect(writeFragment()).toBe("");
});
