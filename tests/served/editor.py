"""An editor made with the official SDK. It drives the benchmate that its argument names, in the current folder."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any, cast

from acp import Client, schema, spawn_agent_process


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


class Editor:
    def __init__(self) -> None:
        self.buffers = {"a.txt": "unsaved\n" + Path("a.txt").read_text()}
        self.kinds: set[str] = set()
        self.diffs: list[str] = []

    async def session_update(self, update: Any, **_: Any) -> None:
        self.kinds.add(update.session_update)

    async def request_permission(
        self, tool_call: Any, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Allows edits, and stops the turn at anything else."""
        diffs = [item.new_text for item in tool_call.content if item.type == "diff"]
        self.diffs += diffs
        allow = next(it.option_id for it in options if it.kind == "allow_once")
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=allow)
            if diffs
            else schema.DeniedOutcome(outcome="cancelled")
        )

    async def read_text_file(self, path: str, **_: Any) -> schema.ReadTextFileResponse:
        text = self.buffers.get(Path(path).name) or Path(path).read_text()
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, path: str, content: str, **_: Any) -> None:
        self.buffers[Path(path).name] = content
        Path(path).write_text(content)


async def main() -> None:
    editor, folder = Editor(), os.getcwd()
    command = [sys.argv[1], "acp", "--mode", "plan", "--num-ctx", "100000"]
    client = cast(Client, editor)
    async with spawn_agent_process(client, *command, env=os.environ) as (agent, _):
        files = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        greeting = await agent.initialize(1, schema.ClientCapabilities(fs=files))
        assert greeting.protocol_version == 1

        session = (await agent.new_session(cwd=folder, mcp_servers=[])).session_id
        await agent.set_config_option("mode", session, "ask")
        edited = await agent.prompt(session, [text_block("change the last line")])
        assert edited.stop_reason == "end_turn"
        assert editor.diffs == ["unsaved\n1\n2\nthree\n"], editor.diffs
        stopped = await agent.prompt(session, [text_block("run something")])
        assert stopped.stop_reason == "cancelled"

        await agent.close_session(session)
        listed = await agent.list_sessions(cwd=folder)
        assert [it.session_id for it in listed.sessions] == [session]
        await agent.load_session(cwd=folder, session_id=session, mcp_servers=[])
        await agent.prompt(session, [text_block("/context")])

    assert editor.kinds == {
        "agent_message_chunk",
        "agent_thought_chunk",
        "available_commands_update",
        "config_option_update",
        "current_mode_update",
        "plan",
        "session_info_update",
        "tool_call",
        "tool_call_update",
        "usage_update",
        "user_message_chunk",
    }, editor.kinds


asyncio.run(main())
