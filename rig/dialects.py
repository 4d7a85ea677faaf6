"""How each model provider's API spells tools and streams an answer, for mock_model.py."""

import itertools
import json
import os
import shlex
import time
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]
# A server-sent event: its name, its payload, and whether it is a text delta.
Event = tuple[str | None, Json | str, bool]
# Streams an answer, given the model, the text, a tool call, and a step's "stop" modifier.
Dialect = Callable[[str, str, Json | None, str], Iterator[Event]]

TOKENS_IN, TOKENS_OUT = 100, 20
SERIAL = itertools.count(1)


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.getpid()}x{next(SERIAL)}"


def offered_tools(body: Json) -> list[str]:
    """Names of the tools in a request, whatever the dialect."""

    def walk(tools: list[Json] | None) -> Iterator[str]:
        for tool in tools or []:
            nested = tool.get("functionDeclarations") or tool.get("tools")
            if nested:
                yield from walk(nested)
            else:
                yield (
                    tool.get("name") or tool.get("function", {}).get("name") or tool.get("type", "")
                )

    names = list(walk(body.get("tools")))
    for item in body.get("input") or []:
        if isinstance(item, dict):
            names += walk(item.get("tools"))
    return names


def tool_call(step: Json, tools: list[str]) -> Json | None:
    """Turn a step into {"name", "args"} for the tools on offer. String args mean a freeform tool."""
    if "call" in step:
        return dict(step["call"])
    if "mcp" in step:
        return mcp_call(step["mcp"], tools)
    if "write" in step:
        path, content = step["write"]["path"], step["write"]["content"]
        for name in ("Write", "write_file"):  # Claude Code, Gemini CLI
            if name in tools:
                return {"name": name, "args": {"file_path": path, "content": content}}
        if "write" in tools:  # opencode (has glob) and pi spell the path differently
            key = "filePath" if "glob" in tools else "path"
            return {"name": "write", "args": {key: path, "content": content}}
        added = "".join(f"+{line}\n" for line in content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
        if "apply_patch" in tools:  # Codex with a model it knows
            return {"name": "apply_patch", "args": patch}
        if "exec" in tools:  # Codex "code mode": tools are called from JavaScript
            return {"name": "exec", "args": f"text(await tools.apply_patch({json.dumps(patch)}))"}
        return tool_call(
            {"shell": f"printf %s {shlex.quote(content)} > {shlex.quote(path)}"}, tools
        )
    if "shell" in step:
        args = {"cmd": step["shell"], "yield_time_ms": 30000}
        if "exec_command" in tools:  # Codex
            return {"name": "exec_command", "args": args}
        if "exec" in tools:
            return {"name": "exec", "args": f"text(await tools.exec_command({json.dumps(args)}))"}
        name = next((n for n in ("Bash", "run_shell_command") if n in tools), "bash")
        args = {"command": step["shell"]}
        if "read" not in tools or "glob" in tools:  # everyone but pi
            args["description"] = "scripted command"
        return {"name": name, "args": args}
    return None


def mcp_call(wanted: Json, tools: list[str]) -> Json:
    """Each CLI joins a server's name and a tool's in its own way."""
    server, tool, args = wanted["server"], wanted["tool"], wanted.get("args", {})
    if "exec_command" in tools:  # Codex
        return {"namespace": f"mcp__{server.replace('-', '_')}", "name": tool, "args": args}
    if "Read" in tools:  # Claude Code
        name = f"mcp__{server}__{tool}"
    elif "read_file" in tools:  # Gemini CLI
        name = f"mcp_{server}_{tool}"
    elif "glob" in tools:  # opencode
        name = f"{server}_{tool}"
    else:
        name = f"mcp__{server.replace('-', '_')}__{tool}"
    return {"name": name, "args": args}


def anthropic_message(model: str, text: str, call: Json | None, stop: str) -> Json:
    content: list[Json] = [{"type": "text", "text": text}] if text else []
    if call:
        content.append(
            {"type": "tool_use", "id": new_id("toolu"), "name": call["name"], "input": call["args"]}
        )
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": {"length": "max_tokens", "filter": "refusal", "normal": "end_turn"}.get(
            stop, "tool_use" if call else "end_turn"
        ),
        "stop_sequence": None,
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
    }


def typed(kind: str, is_text: bool = False, **fields: object) -> Event:
    return kind, {"type": kind, **fields}, is_text


def anthropic(model: str, text: str, call: Json | None, stop: str) -> Iterator[Event]:
    message = anthropic_message(model, text, call, stop)
    yield typed(
        "message_start",
        message={
            **message,
            "content": [],
            "stop_reason": None,
            "usage": {"input_tokens": TOKENS_IN, "output_tokens": 1},
        },
    )
    for index, block in enumerate(message["content"]):
        is_text = block["type"] == "text"
        empty = {**block, "text": ""} if is_text else {**block, "input": {}}
        delta = (
            {"type": "text_delta", "text": text}
            if is_text
            else {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        )
        yield typed("content_block_start", index=index, content_block=empty)
        yield typed("content_block_delta", is_text, index=index, delta=delta)
        yield typed("content_block_stop", index=index)
    yield typed(
        "message_delta",
        delta={"stop_reason": message["stop_reason"], "stop_sequence": None},
        usage={"output_tokens": TOKENS_OUT},
    )
    yield typed("message_stop")


def responses(model: str, text: str, call: Json | None, stop: str) -> Iterator[Event]:
    response: Json = {
        "id": new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
    }
    output: list[Json] = []
    yield typed("response.created", response={**response, "status": "in_progress", "output": []})
    if text:
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {
            "type": "message",
            "id": new_id("msg"),
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        where: Json = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield typed(
            "response.output_item.added",
            output_index=0,
            item={**item, "status": "in_progress", "content": []},
        )
        yield typed("response.content_part.added", part={**part, "text": ""}, **where)
        yield typed("response.output_text.delta", True, delta=text, **where)
        yield typed("response.output_item.done", output_index=0, item=item)
        output.append(item)
    if call:
        item = {
            "id": new_id("fc"),
            "call_id": new_id("call"),
            "name": call["name"],
            "status": "completed",
        }
        if isinstance(call["args"], str):
            item.update(type="custom_tool_call", input=call["args"])
        else:
            item.update(type="function_call", arguments=json.dumps(call["args"]))
        if "namespace" in call:
            item["namespace"] = call["namespace"]
        yield typed("response.output_item.added", output_index=len(output), item=item)
        yield typed("response.output_item.done", output_index=len(output), item=item)
        output.append(item)
    response.update(
        output=output,
        usage={
            "input_tokens": TOKENS_IN,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": TOKENS_OUT,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        },
    )
    if reason := {"length": "max_output_tokens", "filter": "content_filter"}.get(stop):
        yield typed(
            "response.incomplete",
            response={
                **response,
                "status": "incomplete",
                "incomplete_details": {"reason": reason},
            },
        )
    else:
        yield typed("response.completed", response={**response, "status": "completed"})


def chat(model: str, text: str, call: Json | None, stop: str) -> Iterator[Event]:
    base = {
        "id": new_id("chatcmpl"),
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": model,
    }

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield None, chunk({"role": "assistant", "content": text}), bool(text)
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["args"])}
        yield (
            None,
            chunk(
                {
                    "tool_calls": [
                        {"index": 0, "id": new_id("call"), "type": "function", "function": function}
                    ]
                }
            ),
            False,
        )
    reasons = {"length": "length", "filter": "content_filter", "normal": "stop"}
    yield None, chunk({}, reasons.get(stop, "tool_calls" if call else "stop")), False
    yield (
        None,
        {
            **base,
            "choices": [],
            "usage": {
                "prompt_tokens": TOKENS_IN,
                "completion_tokens": TOKENS_OUT,
                "total_tokens": TOKENS_IN + TOKENS_OUT,
            },
        },
        False,
    )
    yield None, "[DONE]", False


def gemini_chunk(parts: list[Json], finish: str | None = None) -> Json:
    chunk: Json = {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}]}
    if finish:
        chunk["candidates"][0]["finishReason"] = finish
        chunk["usageMetadata"] = {
            "promptTokenCount": TOKENS_IN,
            "candidatesTokenCount": TOKENS_OUT,
            "totalTokenCount": TOKENS_IN + TOKENS_OUT,
        }
    return chunk


def gemini(model: str, text: str, call: Json | None, stop: str) -> Iterator[Event]:
    if text:
        yield None, gemini_chunk([{"text": text}]), True
    parts: list[Json] = (
        [{"functionCall": {"name": call["name"], "args": call["args"]}}] if call else [{"text": ""}]
    )
    reasons = {"length": "MAX_TOKENS", "filter": "SAFETY"}
    yield None, gemini_chunk(parts, reasons.get(stop, "STOP")), False


DIALECTS: dict[str, Dialect] = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
    ":generateContent": gemini,
}
