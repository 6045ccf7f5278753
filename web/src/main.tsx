import { render } from "preact";
import "./styles/theme.css";
import "./styles/base.css";

render(<h1>Sextant</h1>, document.getElementById("app") ?? document.body);
