// The extension through which pi gets its MCP servers and permissions for one turn.

import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

interface Limits {
  /** The words with which a command may start, or null if commands are not checked. */
  commands: string[][] | null;
  unlimitedTools: string[];
}

interface Settings {
  servers: Record<string, Parameters<ExtensionAPI["registerMcpServer"]>[1]>;
  limits: Limits | null;
}

const FILE_TOOLS: string[] = ["edit", "find", "grep", "ls", "read", "write"];

// Matches one piece of a shell line: `2>&1`, a separator, or a word that the shell takes literally
// apart from wildcards. Expansions, other redirections and comments do not match.
const PIECE: RegExp =
  /[ \t]*(?:(2>&1)(?=[ \t;|&]|$)|(&&|\|\||[;|\n])|((?:'[^']*'|"[^"$`\\]*"|\\'|[^\s'"$`\\<>&|;(){}#])+))/y;

/** The commands of a line as lists of words, or null if it holds anything but plain commands. */
function commandsOf(line: string): string[][] | null {
  const commands: string[][] = [[]];
  PIECE.lastIndex = 0;
  while (PIECE.lastIndex < line.length) {
    const piece = PIECE.exec(line);
    if (piece === null) return null;
    const [, , separator, word] = piece;
    if (separator !== undefined) commands.push([]);
    if (word !== undefined) {
      commands[commands.length - 1].push(word.replace(/'([^']*)'|"([^"]*)"|\\(')/g, "$1$2$3"));
    }
  }
  return commands.filter((words) => words.length > 0);
}

function isAllowed(line: string, allowed: string[][]): boolean {
  const isListed = (words: string[]): boolean =>
    allowed.some((start) => start.every((word, index) => word === words[index]));
  return commandsOf(line.trim())?.every(isListed) ?? false;
}

/** The absolute path that pi's file tools take `path` to mean. */
function absolute(path: string, cwd: string): string {
  const bare = path.replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ").replace(/^@/, "");
  if (bare.startsWith("file://")) return fileURLToPath(bare);
  return resolve(cwd, bare.replace(/^~(?=\/|$)/, homedir));
}

/**
 * Whether `path` is in `cwd`. A file that does not exist is judged by its nearest
 * ancestor that does.
 */
function isInside(path: string, cwd: string): boolean {
  let existing = path;
  while (lstatSync(existing, { throwIfNoEntry: false }) === undefined) existing = dirname(existing);
  const withSeparator = (dir: string): string => (dir.endsWith(sep) ? dir : dir + sep);
  return withSeparator(realpathSync(existing)).startsWith(withSeparator(realpathSync(cwd)));
}

export default function (pi: ExtensionAPI): void {
  const settings: Settings = JSON.parse(readFileSync(process.env.KUMIKI_PI_SETTINGS ?? "", "utf8"));
  for (const [name, server] of Object.entries(settings.servers)) pi.registerMcpServer(name, server);

  const unchecked: string[] = Object.keys(settings.servers);
  // A server without tools is reported here, because pi does not mention one that failed. By its
  // first request, pi has waited for every server.
  pi.on("before_provider_request", () => {
    const tools = pi.getAllTools().map((tool) => tool.name);
    for (const name of unchecked.splice(0)) {
      if (!tools.some((tool) => tool.startsWith(`mcp__${name.replaceAll("-", "_")}__`))) {
        process.stderr.write(`kumiki: no tools from the MCP server ${name}\n`);
      }
    }
  });

  const limits = settings.limits;
  if (limits === null) return;
  // pi also blocks the call if this handler throws, which happens for a broken symbolic link.
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    const { command = "", path = "." } = input as { command?: string; path?: string };
    if (limits.unlimitedTools.includes(toolName)) return undefined;
    if (toolName === "bash" && limits.commands !== null && !isAllowed(command, limits.commands)) {
      const allowed = limits.commands.map((words) => words.join(" ")).join("; ");
      const rule = `commands must be plain, without redirection or expansion, and start with: ${allowed}`;
      return { block: true, reason: `Not permitted: ${rule}` };
    }
    if (FILE_TOOLS.includes(toolName) && !isInside(absolute(path, cwd), cwd)) {
      return { block: true, reason: `Not permitted: ${path} is outside the working directory` };
    }
    return undefined;
  });
}
