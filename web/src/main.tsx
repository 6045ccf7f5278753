import { render } from "preact";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/timeline.css";
import { followAddress } from "./address";
import { followPath, followStatus } from "./loading";
import { App } from "./shell/App";
import { followKeys } from "./shell/keys";
import { followTheme } from "./shell/theme";
import { followRows } from "./timeline/rows";
import { followWindow } from "./timeline/tracks";

followTheme();
followKeys();
followStatus(() => {
  followAddress();
  followPath();
  followRows();
  followWindow();
});
render(<App />, document.getElementById("app") ?? document.body);
