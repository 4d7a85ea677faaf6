// Checks the mcp_server example against other people's MCP software. Run by .ci/mcp.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { claudeCode, command, identity, installed, run, save, scratch, serveHttp } from "./support.ts";

const args = ["--no-builtins", "--catalog", path.join(scratch, "specs")];
for (let n = 0; n < 30; n++) {
  save(`specs/filler-${n}.json`, { name: `filler-${n}`, description: "Takes up room." });
}
save("specs/greet.json", {
  name: "greet",
  description: "Welcomes a visitor.",
  handler: "echo_v1",
  inputSchema: { type: "object", required: ["who"], properties: { who: { type: "string" } } },
});

type AnyClient = Client | ClientV1;

async function call(client: AnyClient, name: string, input: Record<string, unknown>): Promise<any> {
  const result: any = await client.callTool({ name, arguments: input });
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  assert.equal(result.isError, "error" in result.structuredContent);
  return result.structuredContent;
}

async function listSearchExecute(client: AnyClient): Promise<void> {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["catalog_list", "catalog_execute"]);

  const first = await call(client, "catalog_list", {});
  const second = await call(client, "catalog_list", { cursor: first.nextCursor });
  assert.deepEqual([first.count, second.count, second.total, second.nextCursor], [20, 11, 31, undefined]);

  const [found] = (await call(client, "catalog_list", { query: "welcoming visitors" })).entries;
  assert.deepEqual([found.name, found.inputSchema.required], ["greet", ["who"]]);

  const good = await call(client, "catalog_execute", { name: found.name, inputs: { who: "世界" } });
  assert.deepEqual(good.result, { who: "世界" });
  const bad = await call(client, "catalog_execute", { name: found.name, inputs: { who: 1 } });
  assert.equal(bad.error.code, "invalid-inputs");
}

for (const transport of ["stdio", "HTTP"]) {
  const stdio = { command, args, stderr: "ignore" as const };

  test(`the TypeScript SDK 1 client lists, searches and executes over ${transport}`, async (t) => {
    const client = new ClientV1(identity);
    await client.connect(transport === "stdio" ? new StdioV1(stdio) : new HttpV1(await serveHttp(t, args)));
    await listSearchExecute(client).finally(() => client.close());
  });

  for (const mode of ["legacy", { pin: "2026-07-28" }] as const) {
    test(`the SDK 2 client does so over ${transport}, protocol ${JSON.stringify(mode)}`, async (t) => {
      const client = new Client(identity, { versionNegotiation: { mode } });
      await client.connect(
        transport === "stdio"
          ? new StdioClientTransport(stdio)
          : new StreamableHTTPClientTransport(await serveHttp(t, args)),
      );
      await listSearchExecute(client).finally(() => client.close());
    });
  }
}

test("the conformance suite passes every scenario that applies", async (t) => {
  // These need a capability other than tools, or a fixture tool with a name that the suite fixes.
  const inapplicable =
    /^(logging|completion|elicitation|resources|prompts|tools-call)-|^(json-schema-2020-12|server-sse-polling)$/;
  const listing = await run(installed("conformance"), ["list", "--server"]);
  const scenarios = [...listing.stdout.matchAll(/^ +- (\S+)/gm)].map((match) => match[1]);
  const applicable = scenarios.filter((name) => !inapplicable.test(name));
  assert.ok(applicable.includes("tools-list"), listing.stdout);

  const url = await serveHttp(t, args);
  for (const scenario of applicable) {
    await t.test(scenario, async () => {
      const flags = ["server", "--url", url.href, "--scenario", scenario];
      const { stdout } = await run(installed("conformance"), flags, { cwd: scratch });
      assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
    });
  }
});

test("the reference servers are mounted and called", async (t) => {
  const note = save("files/note.json", "mounted");
  const mounts = save("mounts.json", {
    mcpServers: {
      files: { command: installed("mcp-server-filesystem"), args: [path.dirname(note)] },
      everything: { command: installed("mcp-server-everything"), args: ["stdio"] },
    },
  });
  const client = new Client(identity);
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command, args: ["--mounts", mounts] }));
  const execute = async (name: string, inputs: object): Promise<any> =>
    (await client.callTool({ name: "catalog_execute", arguments: { name, inputs } })).structuredContent;
  // On a busy machine, a server can be ready only after the catalog has started without it.
  for (const domain of ["files", "everything"]) {
    while ((await call(client, "catalog_list", { domain })).total === 0) {
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }

  const found = await call(client, "catalog_list", { query: "sum of two numbers" });
  const sum = await execute(found.entries[0].name, { a: 2, b: 40 });
  assert.match(sum.result.content[0].text, /42/);
  const read = await execute("files.read_text_file", { path: note });
  assert.equal(read.result.content[0].text, '"mounted"');
  assert.equal((await execute("files.read_text_file", {})).error.code, "invalid-inputs");
  assert.match((await execute("files.read_text_file", { path: `${note}.gone` })).error.message, /ENOENT/);
});

test("Claude Code searches and then executes", async () => {
  const [events] = await claudeCode(args, [
    ["catalog_list", { query: "welcome" }],
    ["catalog_execute", { name: "greet", inputs: { who: "Claude" } }],
  ]);
  const results = events.filter((event) => event.type === "user").map((event) => event.message.content[0]);
  const [listed, executed] = results.map(({ content }) => JSON.parse(content[0].text ?? content));
  assert.equal(listed.entries[0].name, "greet");
  assert.deepEqual([executed.source, executed.result], ["catalog-executor", { who: "Claude" }]);
});
