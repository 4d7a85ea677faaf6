// A server of the official SDK that speaks only protocol 2026-07-28: on HTTP if PORT is set, and otherwise on stdio.

import http from "node:http";
import { buffer } from "node:stream/consumers";

import { acceptedContent, createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function create(): McpServer {
  const server = new McpServer({ name: "stateless", version: "1" });
  // Over HTTP, the SDK refuses a call that does not repeat this argument in a header.
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  const requestedSchema = z.object({ name: z.string() });
  server.registerTool("greet", { inputSchema }, ({ region }, context) => {
    const visitor = acceptedContent(context.mcpReq.inputResponses, "visitor", requestedSchema);
    if (!visitor) {
      return inputRequired({ inputRequests: { visitor: inputRequired.elicit({ message: "Who?", requestedSchema }) } });
    }
    return { content: [{ type: "text", text: `Hello, ${visitor.name} of ${region}.` }] };
  });
  return server;
}

if (process.env.PORT) {
  const handler = createMcpHandler(create, { legacy: "reject" });
  const server = http.createServer(async (request, reply) => {
    const body = request.method === "POST" ? await buffer(request) : undefined;
    const given = { method: request.method, headers: request.headers as Record<string, string>, body };
    const response = await handler.fetch(new Request(`http://127.0.0.1${request.url}`, given));
    reply.writeHead(response.status, Object.fromEntries(response.headers));
    for await (const piece of response.body ?? []) {
      reply.write(piece);
    }
    reply.end();
  });
  server.listen(Number(process.env.PORT), "127.0.0.1", () => console.error("listening"));
} else {
  serveStdio(create, { legacy: "reject" });
}
