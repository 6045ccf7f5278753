// Requests that follow what a panel shows: one that is no longer wanted is cancelled.
import { useEffect, useState } from "preact/hooks";
import { asApiError, isAbort, run, sync, type ApiError, type Params, type Report } from "../../api";

export interface Request<T> {
  /** The last answer, which stays while the next one is on its way. */
  data: T | null;
  error: ApiError | null;
  loading: boolean;
}

/** Long enough that a drag or a held key asks only once. */
const SETTLE_MS = 60;

/** Calls `load` whenever `inputs` or the choice of clock change. A null `load` asks nothing. */
export function useRequest<T>(
  load: ((abort: AbortSignal) => Promise<T>) | null,
  inputs: unknown,
): Request<T> {
  const key = JSON.stringify([inputs, sync.value, load !== null], (_, value: unknown) =>
    typeof value === "bigint" ? String(value) : value,
  );
  const [answer, setAnswer] = useState<{ key: string; data: T | null; error: ApiError | null } | null>(null);
  useEffect(() => {
    if (!load) return undefined;
    const controller = new AbortController();
    const start = () =>
      load(controller.signal).then(
        (data) => controller.signal.aborted || setAnswer({ key, data, error: null }),
        (error: unknown) => isAbort(error) || setAnswer({ key, data: null, error: asApiError(error) }),
      );
    const timer = setTimeout(start, answer ? SETTLE_MS : 0);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [key]);
  if (!load) return { data: null, error: null, loading: false };
  const loading = answer?.key !== key;
  return { data: answer?.data ?? null, error: loading ? null : (answer?.error ?? null), loading };
}

/** Runs an analysis, unless `options` is null. */
export const useReport = (analysis: string, options: Params | null): Request<Report> =>
  useRequest(options && ((abort) => run(analysis, options, abort)), [analysis, options]);
