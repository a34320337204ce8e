//! The grammar of a call written as text, in each model family's form.

use serde_json::{Map, Value};

use super::{
    Miss, Toolbox,
    literal::{self, Cursor},
    toolbox,
};
use crate::ToolSpec;

/// Markers that are written for nothing but a call.
const OPENERS: &[&str] = &[
    "<tool_call>",
    "<|tool_call>",
    "<function_call>",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁call▁begin｜>",
    "<|python_tag|>",
];
/// Markers that ordinary text may hold too.
const WEAK_OPENERS: &[&str] = &["<tools>", "<tool_calls>", "ACTION:"];
const CLOSERS: &[&str] = &[
    "</tool_call>",
    "<tool_call|>",
    "</function_call>",
    "[END_TOOL_REQUEST]",
    "<｜tool▁call▁end｜>",
    "<｜tool▁calls▁end｜>",
    "</tools>",
    "</tool_calls>",
    "</function>",
    "<|call|>",
];
const FENCE_LANGUAGES: &[&str] = &["", "json", "xml", "python", "tool", "tool_call", "tool_code"];
const NAME_KEYS: &[&str] = &["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS: &[&str] = &["arguments", "args", "parameters", "params", "input"];
const DEEPSEEK_SEPARATOR: &str = "<｜tool▁sep｜>";

/// What was seen while reading, whether or not the reading succeeded.
#[derive(Default)]
pub(super) struct Signs {
    /// The latest tool that was named.
    pub name: Option<String>,
    /// A marker that only a call has came first.
    pub opened: bool,
    /// Some marker or tag surrounds it.
    pub tagged: bool,
    pub fenced: bool,
    /// It is written like `ls(path=".")`.
    pub pythonic: bool,
    /// It got far enough to be plainly meant as a call.
    pub shaped: bool,
}

/// Reads one block of calls from the start of some text.
pub(super) struct Reader<'a> {
    pub cursor: Cursor<'a>,
    pub signs: Signs,
    pub calls: Vec<(String, Value)>,
    toolbox: Toolbox<'a>,
    /// Whether the end of the text is where the model chose to stop, so that a missing last tag may be forgiven.
    ended: bool,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, toolbox: Toolbox<'a>, ended: bool) -> Self {
        Self { cursor: Cursor { rest: text }, signs: Signs::default(), calls: Vec::new(), toolbox, ended }
    }

    pub fn read(&mut self) -> Result<(), Miss> {
        self.signs.fenced = self.fence()?;
        loop {
            self.block()?;
            if !self.signs.fenced || self.cursor.eat("```") == Ok(true) || self.cursor.rest.trim().is_empty() {
                return Ok(());
            }
        }
    }

    /// Moves past the end of a call that couldn't be read, and says whether it had one.
    pub fn skip_broken(&mut self) -> bool {
        let rest = self.cursor.rest;
        // An opener inside a call's arguments is only text.
        let next_calls = if self.signs.shaped { &[] } else { OPENERS };
        let end = rest
            .match_indices(['<', '['])
            .map(|(at, _)| at)
            .find(|&at| CLOSERS.iter().chain(next_calls).any(|marker| rest[at..].starts_with(marker)));
        self.cursor.rest = &rest[end.unwrap_or(rest.len())..];
        self.closers();
        if self.signs.fenced {
            let _ = self.cursor.eat("```");
        }
        end.is_some()
    }

    fn fence(&mut self) -> Result<bool, Miss> {
        if !self.cursor.eat("```")? {
            return Ok(false);
        }
        let language = self.cursor.until("\n")?.trim().to_lowercase();
        if FENCE_LANGUAGES.contains(&language.as_str()) { Ok(true) } else { Err(Miss::Invalid) }
    }

    fn block(&mut self) -> Result<(), Miss> {
        // Both wrappers of DeepSeek, or `<tools>` around `<tool_call>`.
        for _ in 0..2 {
            self.signs.opened |= self.cursor.eat_any(OPENERS)?.is_some();
            self.signs.tagged |= self.signs.opened | self.cursor.eat_any(WEAK_OPENERS)?.is_some();
        }
        let inner_fence = self.signs.tagged && self.fence()?;
        if self.cursor.eat("[")? {
            let before = self.calls.len();
            while !self.cursor.eat("]")? {
                self.call()?;
                self.cursor.eat(",")?;
            }
            if self.calls.len() == before {
                return Err(Miss::Invalid);
            }
        } else {
            self.call()?;
            // Small models lose count of their braces.
            while (self.signs.tagged || self.signs.fenced) && self.cursor.eat("}") == Ok(true) {}
        }
        if inner_fence {
            let _ = self.cursor.eat("```");
        }
        self.closers();
        Ok(())
    }

    fn closers(&mut self) {
        while matches!(self.cursor.eat_any(CLOSERS), Ok(Some(_))) {
            self.signs.tagged = true;
        }
    }

    fn call(&mut self) -> Result<(), Miss> {
        let (tool, mut arguments) = if self.cursor.eat("{")? {
            self.signs.shaped |= self.signs.opened;
            self.json()?
        } else if self.cursor.eat("<function=")? {
            self.qwen()?
        } else if self.cursor.eat("<|channel|>")? {
            self.harmony()?
        } else if self.signs.opened {
            self.named()?
        } else {
            self.python_name()?;
            self.named()?
        };
        toolbox::convert(&mut arguments, tool);
        self.calls.push((self.signs.name.clone().unwrap_or_default(), arguments.into()));
        Ok(())
    }

    fn tool(&mut self, name: &str) -> Result<&'a ToolSpec, Miss> {
        let name = name.trim_start_matches("functions.");
        let tool = self.toolbox.find(name).ok_or_else(|| Miss::UnknownTool(name.to_owned()))?;
        self.signs.name = Some(if tool.name.eq_ignore_ascii_case(name) { &tool.name } else { name }.to_owned());
        Ok(tool)
    }

    fn object(&mut self) -> Result<Map<String, Value>, Miss> {
        as_object(self.cursor.value(0)?)
    }

    /// `{"name": …, "arguments": …}` and its relatives, after the brace.
    fn json(&mut self) -> Result<(&'a ToolSpec, Map<String, Value>), Miss> {
        let (mut tool, mut arguments, mut others) = (None, None, Map::new());
        while !self.cursor.eat("}")? {
            let key = self.cursor.key()?;
            let is_arguments = ARGUMENT_KEYS.contains(&key.as_str());
            let expected = is_arguments || NAME_KEYS.contains(&key.as_str()) || matches!(key.as_str(), "type" | "id");
            if !expected && tool.is_none() && !self.signs.opened {
                return Err(Miss::Invalid);
            }
            self.cursor.expect(":")?;
            let is_name = tool.is_none() && NAME_KEYS.contains(&key.as_str());
            if is_name && !self.cursor.sees("{")? {
                let name = self.cursor.key()?;
                tool = Some(self.tool(&name)?);
                self.signs.shaped |= self.signs.tagged;
                // Here a missing comma can't be the end of a string that was quoted badly.
                self.cursor.eat(",")?;
                continue;
            }
            // A tool's definition, repeated from the prompt, has a description.
            let is_described = key == "description" || others.contains_key("description");
            self.signs.shaped =
                self.signs.opened || !is_described && (self.signs.shaped || is_arguments && tool.is_some());
            match self.cursor.value(0)? {
                value if is_arguments && arguments.is_none() => arguments = Some(value),
                Value::Object(mut function) if is_name && key == "function" => {
                    tool = Some(self.tool(function.get("name").and_then(Value::as_str).ok_or(Miss::Invalid)?)?);
                    arguments = function.remove("arguments");
                }
                value => _ = others.insert(key, value),
            }
            if !self.cursor.eat(",")? {
                self.cursor.expect("}")?;
                break;
            }
        }
        let tool = tool.ok_or(Miss::Invalid)?;
        match arguments {
            // The tool's definition, repeated from the prompt.
            Some(schema) if schema["properties"].is_object() && schema["type"] == "object" => {
                self.signs.shaped = false;
                Err(Miss::Invalid)
            }
            Some(arguments) => Ok((tool, as_object(arguments)?)),
            None if self.signs.opened || self.signs.tagged && self.signs.shaped && !others.is_empty() => {
                Ok((tool, others))
            }
            None => Err(Miss::Invalid),
        }
    }

    /// Qwen3-Coder's `<function=NAME><parameter=KEY>VALUE</parameter></function>`, after `<function=`.
    fn qwen(&mut self) -> Result<(&'a ToolSpec, Map<String, Value>), Miss> {
        let name = self.cursor.key()?;
        self.cursor.expect(">")?;
        let tool = self.tool(&name)?;
        (self.signs.tagged, self.signs.shaped) = (true, true);
        if self.cursor.sees("{")? {
            return Ok((tool, self.object()?));
        }
        let mut arguments = Map::new();
        while !self.at_end_of_arguments()? {
            self.cursor.expect("<parameter=")?;
            let key = self.cursor.key()?;
            self.cursor.expect(">")?;
            arguments.insert(key.clone(), Value::Null);
            let is_new = |key: &str| !arguments.contains_key(key) && !tool.parameters["properties"][key].is_null();
            let (value, rest) = qwen_value(self.cursor.rest, is_new).ok_or(Miss::Unfinished)?;
            self.cursor.rest = rest;
            let value = value.strip_prefix('\n').or(value.strip_prefix("\r\n")).unwrap_or(value);
            arguments.insert(key, value.strip_suffix('\n').unwrap_or(value).into());
        }
        Ok((tool, arguments))
    }

    fn at_end_of_arguments(&self) -> Result<bool, Miss> {
        if self.ended && self.cursor.rest.trim().is_empty() {
            return Ok(true);
        }
        let mut ahead = self.cursor;
        Ok(ahead.eat_any(CLOSERS)?.is_some())
    }

    /// gpt-oss's `commentary to=functions.NAME <|constrain|>json<|message|>{…}`, after `<|channel|>`.
    fn harmony(&mut self) -> Result<(&'a ToolSpec, Map<String, Value>), Miss> {
        self.cursor.word()?;
        self.cursor.expect("to=")?;
        let name = self.cursor.word()?;
        let tool = self.tool(name)?;
        (self.signs.opened, self.signs.tagged, self.signs.shaped) = (true, true, true);
        self.cursor.until("<|message|>")?;
        Ok((tool, self.object()?))
    }

    /// Without a marker, only a tool's name with a parenthesis right after it is worth waiting for.
    fn python_name(&self) -> Result<(), Miss> {
        let rest = self.cursor.rest.trim_start();
        if self.toolbox.names().any(|name| rest.strip_prefix(name).is_some_and(|after| after.starts_with('('))) {
            return Ok(());
        }
        Err(if self.toolbox.names().any(|name| name.starts_with(rest)) { Miss::Unfinished } else { Miss::Invalid })
    }

    /// The forms that start with the tool's name: GLM, Mistral, DeepSeek, Gemma and Python.
    fn named(&mut self) -> Result<(&'a ToolSpec, Map<String, Value>), Miss> {
        let mut name = self.cursor.word()?;
        if name == "call" && self.cursor.eat(":")? || name == "function" && self.cursor.eat(DEEPSEEK_SEPARATOR)? {
            name = self.cursor.word()?;
        }
        let mut ahead = self.cursor;
        let follows = ["(", "{", "```", "[ARGS]", "[CALL_ID]", DEEPSEEK_SEPARATOR, "<arg_key>"];
        let next = ahead.eat_any(&follows)?;
        if next.is_none() && !(self.at_end_of_arguments()? && self.toolbox.find(name).is_some()) {
            return Err(Miss::Invalid);
        }
        let tool = self.tool(name)?;
        self.signs.shaped |= self.signs.opened;
        let arguments = match next {
            Some("(") => {
                (self.cursor, self.signs.pythonic) = (ahead, !self.signs.tagged);
                self.python(tool)?
            }
            None | Some("<arg_key>") => self.glm()?,
            Some(marker) => {
                match marker {
                    "[CALL_ID]" => _ = self.cursor.until("[ARGS]")?,
                    "[ARGS]" | DEEPSEEK_SEPARATOR => self.cursor = ahead,
                    _ => {}
                }
                let fenced = self.fence()?;
                let arguments = self.object()?;
                if fenced {
                    let _ = self.cursor.eat("```");
                }
                arguments
            }
        };
        Ok((tool, arguments))
    }

    fn glm(&mut self) -> Result<Map<String, Value>, Miss> {
        let mut arguments = Map::new();
        while !self.at_end_of_arguments()? {
            self.cursor.expect("<arg_key>")?;
            let key = self.cursor.until("</arg_key>")?.trim();
            self.cursor.expect("<arg_value>")?;
            arguments.insert(key.to_owned(), self.cursor.until("</arg_value>")?.into());
        }
        Ok(arguments)
    }

    /// Arguments by keyword, or by position in the schema, after the parenthesis.
    fn python(&mut self, tool: &ToolSpec) -> Result<Map<String, Value>, Miss> {
        let mut arguments = Map::new();
        let mut positions = tool.parameters["properties"].as_object().into_iter().flat_map(Map::keys);
        let shaped = &mut self.signs.shaped;
        self.cursor.list(")", |cursor| {
            let mut ahead = *cursor;
            let key = match ahead.word() {
                Ok(key) if ahead.eat("=")? => {
                    (*cursor, *shaped) = (ahead, true);
                    key
                }
                _ => positions.next().ok_or(Miss::Invalid)?,
            };
            arguments.insert(key.to_owned(), cursor.value(0)?);
            Ok(())
        })?;
        Ok(arguments)
    }
}

fn as_object(value: Value) -> Result<Map<String, Value>, Miss> {
    match value {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        Value::String(encoded) => literal::object(&encoded).map_err(|_| Miss::Invalid),
        _ => Err(Miss::Invalid),
    }
}

/// Splits a Qwen value from what follows it. Values are raw and `</parameter>` may be missing, so a tag ends the
/// value only if what comes after it fits; any other is part of the value.
fn qwen_value(text: &str, is_new_key: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let fits = |after: &str, next: &[&str]| {
        let after = after.trim_start();
        after.is_empty() || next.iter().any(|tag| after.starts_with(tag))
    };
    let mut doubtful = None;
    for (at, _) in text.match_indices('<') {
        let (value, tag) = text.split_at(at);
        if let Some(after) = tag.strip_prefix("</parameter>") {
            if fits(after, &["<parameter=", "</function>", "</tool_call>"]) {
                return Some((value, after));
            }
        } else if let Some(after) = tag.strip_prefix("<parameter=") {
            let mut key = Cursor { rest: after };
            if key.word().is_ok_and(&is_new_key) {
                return Some((value, tag));
            }
            doubtful = doubtful.or(Some((value, tag)));
        } else if let Some(after) = tag.strip_prefix("</function>") {
            if fits(after, &["</tool_call>", "<tool_call>", "<function="]) {
                return doubtful.or(Some((value, tag)));
            }
        } else if tag.strip_prefix("</tool_call>").is_some_and(|after| fits(after, &["<tool_call>"])) {
            return doubtful.or(Some((value, tag)));
        }
    }
    None
}
