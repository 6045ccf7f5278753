import { problem } from "../store";
import { Timeline } from "../timeline/Timeline";
import { Dialog } from "./Dialog";
import { Drawer } from "./Drawer";
import { Header } from "./Header";
import { Icon, IconButton } from "./Icon";

function Problem() {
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
