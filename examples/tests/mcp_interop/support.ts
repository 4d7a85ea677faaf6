// What the interop tests share: a scratch folder, and ways to start servers.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, type TestContext } from "node:test";
import { promisify } from "node:util";

export const run = promisify(execFile);
export const installed = (name: string): string => path.join(import.meta.dirname, "node_modules/.bin", name);
export const identity = { name: "interop", version: "1" };

// The sealed CLI runs as an unprivileged user, who must be able to read all of this.
export const scratch = fs.mkdtempSync("/var/tmp/kumiki-mcp.");
fs.chmodSync(scratch, 0o755);
after(() => fs.rmSync(scratch, { recursive: true }));

export const command = path.join(scratch, "mcp_server");
fs.copyFileSync(required("MCP_SERVER"), command);

function required(variable: string): string {
  return process.env[variable] ?? assert.fail(`${variable} is not set`);
}

export function save(name: string, value: unknown): string {
  const file = path.join(scratch, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, JSON.stringify(value));
  return file;
}

export async function serveHttp(t: TestContext, args: string[]): Promise<URL> {
  const server = spawn(command, [...args, "--http", "0"], { stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(server, "exit");
  t.after(async () => {
    server.kill();
    assert.deepEqual(await exited, [0, null]);
  });
  const [line] = await once(createInterface(server.stdout), "line");
  return new URL(JSON.parse(line).url);
}

/** Has the real Claude Code make these calls to mcp_server. Gives its events, and its folder of requests to the model. */
export async function claudeCode(args: string[], calls: [string, object][]): Promise<[any[], string]> {
  const steps = calls.map(([tool, input]): object => ({ call: { name: `mcp__kumiki__${tool}`, args: input } }));
  const config = JSON.stringify({ mcpServers: { kumiki: { command, args } } });
  const flags = ["--strict-mcp-config", `--mcp-config=${config}`, "--allowedTools=mcp__kumiki"];
  const claude = ["claude", "-p", "Go on.", "--output-format=stream-json", "--verbose", ...flags];
  const script = save("script.json", { steps: [...steps, { text: "done" }] });
  const env = { ...process.env, SCRIPT: script, RUN: path.join(scratch, "run") };
  // sealed.sh gives the CLI an empty environment; this one only sets up the seal.
  const sealed = run(required("SEALED"), ["claude", ...claude], { env });
  sealed.child.stdin?.end();
  const events = (await sealed).stdout.trim().split("\n").map((line) => JSON.parse(line));
  return [events, path.join(env.RUN, "bodies")];
}
