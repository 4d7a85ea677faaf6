// Checks that a client cannot tell a mounted server from a direct one. Run by .ci/mcp.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test, type TestContext } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { claudeCode, command, identity, installed, save, serveHttp } from "./support.ts";

const everything = { command: process.execPath, args: [installed("mcp-server-everything"), "stdio"] };
const stateless = path.join(import.meta.dirname, "stateless_server.ts");

/** Arguments for the tools that need some. A tool that is missing here and needs some fails the test. */
const ARGUMENTS: Record<string, Record<string, unknown>> = {
  echo: { message: "世界" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-structured-content": { location: "Chicago" },
  "get-sum": { b: 2, a: 40 },
  "gzip-file-as-resource": { name: "a.gz", data: "data:text/plain;base64,aGk=" },
  "simulate-research-query": { topic: "joinery" },
  "trigger-long-running-operation": { duration: 0.6, steps: 3 },
  "trigger-sampling-request": { prompt: "Say hello." },
  "trigger-url-elicitation": { url: "http://localhost/consent", elicitationId: "one" },
  "args-prompt": { city: "Kyoto" },
  "completable-prompt": { department: "Engineering", name: "Alice" },
  "resource-prompt": { resourceType: "Text", resourceId: "1" },
};

type Mode = "legacy" | { pin: "2026-07-28" };

/** A client that agrees to whatever it is asked, and notes what it hears. */
async function connect(t: TestContext, target: URL | typeof everything, mode: Mode = "legacy"): Promise<[Client, any[]]> {
  const capabilities = { elicitation: { form: {}, url: {} }, sampling: {} };
  const client = new Client(identity, { capabilities, versionNegotiation: { mode } });
  const heard: any[] = [];
  client.setRequestHandler("elicitation/create", ({ params }: any): any => {
    heard.push(params.message);
    return params.url ? { action: "accept" } : { action: "accept", content: { name: "Kumiki" } };
  });
  client.setRequestHandler("sampling/createMessage", ({ params }: any): any => {
    heard.push(params.messages);
    return { role: "assistant", model: "scripted", content: { type: "text", text: "Hello." } };
  });
  t.after(() => client.close());
  await client.connect(
    target instanceof URL
      ? new StreamableHTTPClientTransport(target)
      : new StdioClientTransport({ ...target, stderr: "ignore" }),
  );
  return [client, heard];
}

/** Starts a server on a free port of this machine, which it is told as PORT. */
async function listen(t: TestContext, args: string[]): Promise<URL> {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as net.AddressInfo;
  await once(probe.close(), "close");
  const server = spawn(process.execPath, args, { env: { PORT: `${port}` }, stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => server.kill("SIGKILL"));
  await new Promise((ready) => server.stderr.on("data", (text) => /listening/.test(text) && ready(null)));
  return new URL(`http://127.0.0.1:${port}/mcp`);
}

async function gateway(t: TestContext, transport: string, servers: object, mode?: Mode): Promise<[Client, any[]]> {
  const mounts = save(`${crypto.randomUUID()}.json`, { mcpServers: servers });
  const args = ["--no-builtins", "--no-envelope", "--sampling", "--mounts", mounts];
  const [client, heard] = await connect(t, transport === "stdio" ? { command, args } : await serveHttp(t, args), mode);
  // On a busy machine, a server can be ready only after the gateway has started without it.
  const list = (): Promise<any> => client.callTool({ name: "catalog_list", arguments: {} });
  while ((await list()).structuredContent.servers?.some((server: any) => /starting/.test(server.unavailable))) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return [client, heard];
}

const execute = (client: Client, name: string, inputs: object, options?: object): Promise<any> =>
  client.callTool({ name: "catalog_execute", arguments: { name, inputs } }, options);

/** A result or an error, without the times and session ids in it. */
async function outcome(request: Promise<unknown>): Promise<string> {
  const settled = await request.catch(({ code, message, data }) => ({ code, message, data }));
  const decoded = (key: string, value: any): unknown => (key === "blob" ? atob(value) : value);
  return JSON.stringify(settled, decoded).replace(/\d+:\d\d:\d\d.[AP]M|[0-9a-f]{8}-[0-9a-f-]{27}/g, "_");
}

for (const transport of ["stdio", "HTTP"]) {
  test(`every tool, resource and prompt of "everything" is the same mounted, over ${transport}`, async (t) => {
    // Each side has a server of its own, since the sessions of one share some of its state.
    const serve = async (): Promise<URL | false> => transport === "HTTP" && listen(t, [everything.args[0], "streamableHttp"]);
    const [url, directUrl] = [await serve(), await serve()];
    const [direct, askedDirectly] = await connect(t, directUrl || everything);
    const [mounted, asked] = await gateway(t, transport, { e: url ? { url } : everything });
    const same = async (what: string, expected: Promise<unknown>, actual: Promise<unknown>): Promise<void> => {
      const [theirs, ours] = await Promise.all([outcome(expected), outcome(actual)]);
      assert.deepEqual(JSON.parse(ours), JSON.parse(theirs), what);
    };

    const { tools } = await direct.listTools();
    assert.ok(tools.length >= 15);
    for (const { name, description, inputSchema, annotations } of tools) {
      const found: any = await mounted.callTool({ name: "catalog_list", arguments: { query: `e.${name}` } });
      const { entries: [entry], servers } = found.structuredContent;
      assert.deepEqual([entry.description, entry.inputSchema, entry.annotations], [description, inputSchema, annotations]);
      assert.equal(servers[0].instructions, direct.getInstructions());

      const inputs = ARGUMENTS[name] ?? {};
      const progress: unknown[][] = [[], []];
      const [first, second] = progress.map((steps) => ({ onprogress: (step: unknown) => steps.push(step) }));
      const request = { method: "tools/call" as const, params: { name, arguments: inputs } };
      const calls = [direct.request(request, first), execute(mounted, `e.${name}`, inputs, second)] as const;
      if (name === "get-env") {
        // Two processes have two environments.
        const [theirs, ours] = (await Promise.all(calls)).map((result: any) => JSON.parse(result.content[0].text));
        assert.deepEqual([ours.PATH, "PORT" in ours], [theirs.PATH, "PORT" in theirs]);
        continue;
      }
      await same(name, ...calls);
      // The SDK drops a last step that it reads together with the result.
      assert.deepEqual(progress[1].slice(0, 1), progress[0].slice(0, 1), name);
      assert.equal(progress[1].length > 0, name === "trigger-long-running-operation");

      const result: any = await calls[0].catch(() => ({ content: [] }));
      for (const { uri } of result.content.filter((block: any) => block.type === "resource_link")) {
        await same(uri, direct.readResource({ uri }), mounted.readResource({ uri }));
      }
    }
    assert.ok(asked.length >= 3);
    assert.deepEqual(asked, askedDirectly);

    await same("resources", direct.listResources(), mounted.listResources());
    await same("templates", direct.listResourceTemplates(), mounted.listResourceTemplates());
    const { resources } = await direct.listResources();
    const { resourceTemplates } = await direct.listResourceTemplates();
    const filled = resourceTemplates.map(({ uriTemplate }) => uriTemplate.replace(/{.*}/, "3"));
    for (const uri of [...resources.map((resource) => resource.uri), ...filled, "demo://absent"]) {
      await same(uri, direct.readResource({ uri }), mounted.readResource({ uri }));
    }

    const { prompts } = await direct.listPrompts();
    assert.deepEqual((await mounted.listPrompts()).prompts, prompts.map((p) => ({ ...p, name: `e.${p.name}` })));
    for (const { name } of prompts) {
      const given = (ARGUMENTS[name] ?? {}) as Record<string, string>;
      await same(name, direct.getPrompt({ name, arguments: given }), mounted.getPrompt({ name: `e.${name}`, arguments: given }));
    }
    const complete = (client: Client, name: string): Promise<unknown> =>
      client.complete({ ref: { type: "ref/prompt", name }, argument: { name: "department", value: "E" } });
    await same("completion", complete(direct, "completable-prompt"), complete(mounted, "e.completable-prompt"));

    // The tools above have switched on simulated log messages and updates.
    const next = (method: any): Promise<any> => new Promise((heard) => mounted.setNotificationHandler(method, heard));
    const [logged, updated] = [next("notifications/message"), next("notifications/resources/updated")];
    await mounted.subscribeResource({ uri: resources[0].uri });
    assert.equal((await updated).params.uri, resources[0].uri);
    assert.ok((await logged).params.level);
  });

  for (const mode of ["legacy", { pin: "2026-07-28" }] as const) {
    test(`servers of both eras ask a client on ${JSON.stringify(mode)}, over ${transport}`, async (t) => {
      const modern = transport === "stdio" ? { command: process.execPath, args: [stateless] } : { url: await listen(t, [stateless]) };
      const [client, asked] = await gateway(t, transport, { e: everything, modern }, mode);
      assert.equal((await execute(client, "modern.greet", { region: "京都" })).content[0].text, "Hello, Kumiki of 京都.");
      assert.match(JSON.stringify(await execute(client, "e.trigger-elicitation-request", {})), /Kumiki/);
      assert.equal(asked.length, 2);
      assert.ok((await client.listResources()).resources.length > 0);
    });
  }
}

test("a link leads to the server that gave it, though another has the same URI", async (t) => {
  const [client] = await gateway(t, "stdio", { a: everything, b: everything });
  const links = [];
  for (const server of ["a", "b"]) {
    const inputs = { name: "same.gz", data: `data:text/plain,${server}` };
    const { uri } = (await execute(client, `${server}.gzip-file-as-resource`, inputs)).content[0];
    const inline = await execute(client, `${server}.gzip-file-as-resource`, { ...inputs, outputType: "resource" });
    links.push([uri, inline.content[0].resource.blob]);
  }
  assert.notEqual(links[0][1], links[1][1]);
  for (const [uri, blob] of links) {
    assert.deepEqual((await client.readResource({ uri })).contents.map((c: any) => [c.uri, c.blob]), [[uri, blob]]);
  }
});

test("an allow-list covers resources and prompts too", async (t) => {
  const args = ["--mounts", save("allow.json", { mcpServers: { e: everything } }), "--allow", "e.echo"];
  const [client] = await connect(t, { command, args });
  while ((await execute(client, "e.echo", { message: "ready" })).isError) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  assert.deepEqual([(await client.listResources()).resources, (await client.listPrompts()).prompts], [[], []]);
  await assert.rejects(client.readResource({ uri: "demo://resource/dynamic/text/1" }), /allow-list/);
  await assert.rejects(client.getPrompt({ name: "e.simple-prompt" }), /allow-list/);
});

test("Claude Code gives its model a mounted image as an image", async () => {
  const args = ["--no-envelope", "--mounts", save("image.json", { mcpServers: { e: everything } })];
  const [, bodies] = await claudeCode(args, [
    ["catalog_list", { query: "tiny image" }],
    ["catalog_execute", { name: "e.get-tiny-image", inputs: {} }],
  ]);
  const requests = fs.readdirSync(bodies).map((name) => JSON.parse(fs.readFileSync(path.join(bodies, name), "utf8")));
  const results = requests.flatMap((request) => request.messages ?? []).flatMap((message) => message.content);
  const blocks = results.filter((block) => block.type === "tool_result").flatMap((block) => block.content);
  const image = blocks.find((block) => block.type === "image");
  assert.equal(image?.source.media_type, "image/png");
  assert.ok(!blocks.some((block) => (block.text ?? `${block}`).includes(image.source.data.slice(0, 100))));
});
