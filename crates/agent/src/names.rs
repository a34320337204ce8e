//! What goes with a tool's name: its kind, and the names that models bring from other agents. Those are understood, and
//! never advertised.

use benchmate_protocol::ToolKind;

/// By name, since that is all that a session's log keeps of a tool.
pub(crate) fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read_file" | "skill" => ToolKind::Read,
        "write_file" | "edit" | "json_edit" | "memory" => ToolKind::Edit,
        "grep" | "glob" | "lsp" | "ast_search" => ToolKind::Search,
        "bash" => ToolKind::Execute,
        "web_search" | "web_fetch" => ToolKind::Fetch,
        "think" => ToolKind::Think,
        "agent" => ToolKind::Delegate,
        _ => ToolKind::Other,
    }
}

/// Another name, and the tool that it means.
pub(crate) const TOOL_ALIASES: &[(&str, &str)] = &[
    ("read", "read_file"),
    ("view", "read_file"),
    ("view_file", "read_file"),
    ("open_file", "read_file"),
    ("cat", "read_file"),
    ("ls", "read_file"),
    ("list_dir", "read_file"),
    ("list_directory", "read_file"),
    ("write", "write_file"),
    ("create", "write_file"),
    ("create_file", "write_file"),
    ("write_to_file", "write_file"),
    ("str_replace", "edit"),
    ("edit_file", "edit"),
    ("replace", "edit"),
    ("search_replace", "edit"),
    ("shell", "bash"),
    ("run_command", "bash"),
    ("run_shell_command", "bash"),
    ("execute_command", "bash"),
    ("exec_command", "bash"),
    ("grep_search", "grep"),
    ("search_files", "grep"),
    ("search_file_content", "grep"),
    ("list_files", "glob"),
    ("find_files", "glob"),
    ("fetch", "web_fetch"),
    ("webfetch", "web_fetch"),
    ("websearch", "web_search"),
    ("json_edit_tool", "json_edit"),
    ("sequentialthinking", "think"),
    ("think_tool", "think"),
    ("finish", "task_done"),
    ("save_memory", "memory"),
    ("task", "agent"),
    ("spawn_agent", "agent"),
];

/// An argument, and its other names. They apply to each tool that has that argument and no argument of the other name.
pub(crate) const ARGUMENT_ALIASES: &[(&str, &[&str])] = &[
    (
        "path",
        &["file_path", "filePath", "filepath", "absolute_path", "file", "filename", "target_file", "directory", "dir"],
    ),
    ("content", &["contents", "file_text", "text"]),
    ("old_string", &["old_str", "oldString", "old_text", "old", "search"]),
    ("new_string", &["new_str", "newString", "new_text", "new", "replace", "replacement"]),
    ("replace_all", &["replaceAll"]),
    ("command", &["cmd", "script"]),
    ("background", &["run_in_background", "is_background"]),
    ("offset", &["start_line", "line"]),
    ("pattern", &["query", "regex", "glob"]),
    ("glob", &["include", "file_pattern"]),
    ("symbol", &["query", "name"]),
    ("column", &["character"]),
    ("language", &["lang"]),
    ("query", &["q", "search_term"]),
    ("summary", &["result", "message"]),
    ("revises", &["revises_thought"]),
    ("task", &["prompt"]),
    ("text", &["fact", "note", "content", "value"]),
    ("name", &["skill"]),
];
