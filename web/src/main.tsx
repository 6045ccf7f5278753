import { render } from "preact";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/timeline.css";
import { followAddress, readSettings } from "./address";
import { followPath, followStatus } from "./loading";
import { App } from "./shell/App";
import { followKeys } from "./shell/keys";
import { followTheme } from "./shell/theme";
import { followFilter } from "./timeline/matches";
import { followRows } from "./timeline/rows";
import { followWindow } from "./timeline/tracks";

const readEarly = () => readSettings(location.hash.slice(1));
readEarly();
addEventListener("popstate", readEarly);
followTheme();
followKeys();
followStatus(() => {
  removeEventListener("popstate", readEarly);
  followAddress();
  followPath();
  followRows();
  followWindow();
  followFilter();
});
render(<App />, document.getElementById("app") ?? document.body);
