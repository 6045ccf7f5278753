import { changed } from "../api";
import { problem } from "../store";
import { Timeline } from "../timeline/Timeline";
import { Dialog } from "./Dialog";
import { Drawer } from "./Drawer";
import { Header } from "./Header";
import { Icon, IconButton } from "./Icon";

function Problem() {
  if (changed.value) {
    return (
      <div class="banner" role="alert">
        <Icon name="warning" />
        <span>
          <strong>The traces' files have changed.</strong> What is shown is from before. Start{" "}
          <code>sextant view</code> again to see them as they are now.
        </span>
      </div>
    );
  }
  if (!problem.value) return null;
  return (
    <div class="banner" role="alert">
      <Icon name="warning" />
      <span>
        <strong>{problem.value.message}</strong> {problem.value.hint}
      </span>
      <span class="spacer" />
      <IconButton icon="close" label="Dismiss" onClick={() => (problem.value = null)} />
    </div>
  );
}

export function App() {
  return (
    <>
      <Header />
      <Problem />
      <Timeline />
      <Drawer />
      <Dialog />
    </>
  );
}
