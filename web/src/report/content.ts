// What `sextant report` puts in the page (src/report/content.c).
import type { Table } from "../api";
import type { Entry } from "../panels/parts/ReportTable";
import type { Bin } from "../panels/parts/ServiceChart";

export interface Answer {
  tables: Record<string, Table | undefined>;
  /** Why there are no tables. */
  error: string | null;
  command: string;
}

export interface Content {
  version: string;
  /** Null if the events have no times. */
  begin: string | null;
  end: string | null;
  unix_epoch: boolean;
  /** How many requests were asked for. */
  top: number;
  /** What ends a command about these traces. */
  traces: string;
  info: Answer;
  requests: Answer;
  why: Answer;
  diff?: Answer;
  series?: { bins: number; services: { name: Entry; bins: Bin[] }[]; truncated: boolean; command: string };
  sketches?: {
    /** A piece is its length, how many segments it stands for, and a place in `looks`. */
    paths: { request: number; pieces: [number, number, number][] }[];
    looks: Entry[];
    truncated: boolean;
    command: string;
  };
  warnings: string[];
  notes: string[];
}

/** A tab stands for "<", which could have ended the element. */
export const readContent = (element: Element | null): Content =>
  JSON.parse(element?.textContent.replaceAll("\t", "<") ?? "") as Content;
