// The viewer, driven as a person would, against the command line and the recordings' own logs.
// The parts run in one process, so that they share a browser and a server for each trace.
import "./causes.js";
import "./timeline.js";
import "./events.js";
import "./panels.js";
import "./doubts.js";
import "./report.js";
