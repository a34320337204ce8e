// Records the lines of the project that each test runs, from V8's counters. Tests are told apart by their TAP output.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const path = require("node:path");
const url = require("node:url");

const MOST_TRACES = 2000;
const root = process.env.BENCHMATE_TRACED + path.sep;
const session = new inspector.Session();
/** @type {{ failed: boolean | null, lines: [string, number][] }[]} */
const traces = [];
/** The text of each file; empty if Node ran a transformed one. @type {Map<string, string>} */
const texts = new Map();
/** What the running test has run. @type {[string, number][]} */
let lines = [];
/** @type {"loading" | "passing" | "failed"} */
let state = "loading";

/** @param {inspector.Profiler.ScriptCoverage} script @returns {[string, number][]} */
function linesOf(script) {
  const file = script.url.startsWith("file:") ? url.fileURLToPath(script.url) : script.url;
  if (!file.startsWith(root) || file.includes("node_modules") || !fs.existsSync(file)) return [];
  // An outer range comes before those inside it.
  const ranges = script.functions.flatMap((it) => it.ranges);
  if (!texts.has(file)) {
    const text = fs.readFileSync(file, "utf8");
    texts.set(file, ranges[0]?.endOffset === text.length ? text : "");
  }
  const text = texts.get(file) ?? "";
  const ran = new Uint8Array(text.length);
  for (const range of ranges) ran.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
  /** @type {[string, number][]} */
  const found = [];
  let offset = 0;
  text.split("\n").forEach((line, index) => {
    if (ran[offset + line.search(/\w/)] && /\w/.test(line)) found.push([file.slice(root.length), index + 1]);
    offset += line.length + 1;
  });
  return found;
}

/** @param {boolean | null} failed */
function endTrace(failed) {
  session.post("Profiler.takePreciseCoverage", (error, taken) => {
    if (!error) lines = lines.concat(taken.result.flatMap(linesOf));
  });
  // As with other runners, a test ends at its first failure.
  if (state !== "failed") traces.push({ failed, lines });
  lines = [];
}

/** @param {string} output */
function hear(output) {
  if (output.startsWith("not ok")) {
    endTrace(true);
    state = "failed";
  } else if (output.startsWith("# ")) {
    endTrace(state === "loading" ? null : false);
    state = "passing";
  }
}

function start() {
  try {
    session.connect();
  } catch {
    // The first process of `node --test` has no inspector. It only starts the others.
    return;
  }
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  process.stdout.write = new Proxy(process.stdout.write, {
    apply(write, stream, args) {
      if (typeof args[0] === "string" && traces.length < MOST_TRACES) hear(args[0]);
      return Reflect.apply(write, stream, args);
    },
  });
  process.on("uncaughtExceptionMonitor", () => hear("not ok"));
  process.on("exit", () => {
    endTrace(state === "loading" ? null : false);
    fs.writeFileSync(path.join(process.env.BENCHMATE_TRACES ?? "", `${process.pid}.json`), JSON.stringify(traces));
  });
}

start();
