// What every panel has: controls above, the answer or the reason why there is none, and its command below.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ApiError } from "../../api";
import { Icon } from "../../shell/Icon";
import { ready, status } from "../../store";

export function Notice(props: { title: string; children?: ComponentChildren; alert?: boolean }) {
  return (
    <div class="p-notice" role={props.alert ? "alert" : "status"}>
      <h3>{props.title}</h3>
      {props.children}
    </div>
  );
}

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function Failure({ error }: { error: ApiError }) {
  return (
    <Notice alert title="No answer">
      <pre>{[sentence(error.message), error.hint].filter(Boolean).join("\n")}</pre>
    </Notice>
  );
}

/** What the trace lacks for an analysis; null if it can run. */
export function lacking(analysis: string): string | null {
  const entry = status.value?.analyses.find(({ name }) => name === analysis);
  return entry && !entry.available ? (entry.missing ?? "") : null;
}

export function WhatToRecord({ analysis }: { analysis: string }) {
  return (
    <Notice title="This needs events that were not recorded">
      <pre>{sentence(lacking(analysis) ?? "")}</pre>
    </Notice>
  );
}

export function Command({ command }: { command: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => setCopied(false), [command]);
  const copy = () =>
    navigator.clipboard.writeText(command).then(
      () => setCopied(true),
      () => setCopied(false),
    );
  return (
    <footer class="p-command">
      <span aria-hidden="true">$</span>
      <code title={command}>{command}</code>
      <button aria-label="Copy the command" onClick={copy}>
        {copied ? "Copied" : "Copy"}
      </button>
    </footer>
  );
}

interface Props {
  name: string;
  /** The analysis whose events the panel needs. */
  needs?: string;
  request: { loading: boolean; error: ApiError | null; data?: { warnings?: string[] } | null };
  /** The command line that gives the same answer. */
  command: string | undefined;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Frame({ name, needs, request, command, controls, children }: Props) {
  let body = children;
  if (needs && lacking(needs) !== null) body = <WhatToRecord analysis={needs} />;
  else if (request.error) body = <Failure error={request.error} />;
  else if (request.loading && !ready.value && !command) body = <Notice title="Waiting for the index" />;
  const warnings = request.data?.warnings?.map(sentence).join(". ");
  return (
    <section class="p-frame" aria-label={name} aria-busy={request.loading}>
      {controls && <header class="p-controls">{controls}</header>}
      <div class="p-body">{body}</div>
      {warnings && (
        <p class="p-warnings" title={warnings}>
          <Icon name="warning" />
          <span>{warnings}.</span>
        </p>
      )}
      {command && <Command command={command} />}
    </section>
  );
}

/** A column of a panel, which scrolls by itself. `share` is its part of the width. */
export function Pane(props: { title?: string; note?: string; share?: number; children: ComponentChildren }) {
  return (
    <div class="p-pane" style={{ flexGrow: props.share ?? 1 }}>
      {props.title && <Heading title={props.title} note={props.note} />}
      {props.children}
    </div>
  );
}

export const Heading = ({ title, note }: { title: string; note?: string }) => (
  <h3 class="p-heading">
    {title} {note && <span>{note}</span>}
  </h3>
);
