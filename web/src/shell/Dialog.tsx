// Whichever dialog is open. The browser's own element traps the focus, and gives it back.
import { useLayoutEffect, useRef } from "preact/hooks";
import { status } from "../store";
import { COMMANDS, dialog } from "./commands";
import { IconButton } from "./Icon";
import { Palette } from "./Palette";

const POINTER = [
  { title: "Zoom", key: "Ctrl+wheel" },
  { title: "Pan", key: "Shift+drag" },
  { title: "Select a range", key: "Drag" },
  { title: "Move a row", key: "Drag its name" },
  { title: "Zoom to a slice", key: "Double click" },
];

const close = () => (dialog.value = null);

function Title({ text }: { text: string }) {
  return (
    <div class="title">
      <h2>{text}</h2>
      <IconButton icon="close" label="Close" onClick={close} />
    </div>
  );
}

function Keys() {
  return (
    <>
      <Title text="Keys" />
      <div class="keys">
        {Object.entries({ ...COMMANDS, Pointer: POINTER }).map(([heading, commands]) => (
          <section key={heading}>
            <h3>{heading}</h3>
            {commands.map(
              ({ title, key }) =>
                key && (
                  <div key={key}>
                    <span>{title}</span>
                    <kbd>{key}</kbd>
                  </div>
                ),
            )}
          </section>
        ))}
      </div>
    </>
  );
}

function Warnings() {
  return (
    <>
      <Title text="Warnings about this trace" />
      <ul class="warnings">
        {status.value?.warnings.map((text, i) => (
          <li key={i}>{text}</li>
        ))}
      </ul>
    </>
  );
}

export function Dialog() {
  const element = useRef<HTMLDialogElement>(null);
  const name = dialog.value;
  useLayoutEffect(() => {
    element.current?.close();
    if (name) element.current?.showModal();
  }, [name]);
  return (
    <dialog ref={element} onCancel={close} onClick={(event) => event.target === element.current && close()}>
      {name === "keys" ? (
        <Keys />
      ) : name === "warnings" ? (
        <Warnings />
      ) : (
        name && <Palette key={name} mode={name} />
      )}
    </dialog>
  );
}
