//! Changes the user's `config.toml`, keeping its comments and layout.

use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike};

use super::{Connection, toml_file};
use crate::files::lock_beside;
use crate::{Error, Result, Workspace, read_text, write_private};

impl Workspace {
    /// Sets dotted keys such as `connections.box.model` in `config.toml`. A null removes its key.
    pub fn save_settings(&self, changes: &[(&str, Value)]) -> Result<()> {
        let path = self.config_file();
        let _lock = lock_beside(&path)?;
        let old = read_text(&path)?.unwrap_or_default();
        toml_file::parse(&path, &old, false)?;
        let mut document: DocumentMut = old.parse().map_err(|error| Error::content(&path, None, format!("{error}")))?;
        let mut orphaned_comments = String::new();
        for (name, value) in changes {
            change(document.as_table_mut(), name, value, &mut orphaned_comments)
                .ok_or_else(|| Error::content(&path, None, format!("`{name}` can't be set to this value")))?;
        }
        let mut new = orphaned_comments + &document.to_string();
        if old.contains("\r\n") {
            new = new.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        toml_file::parse(&path, &new, false)?;
        write_private(&path, new.as_bytes())
    }

    /// Makes this the connection that later runs use. Its key is saved apart, with [`Workspace::save_key`].
    pub fn save_connection(&self, connection: &Connection) -> Result<()> {
        let mut settings = connection.settings();
        if connection.name != connection.provider {
            settings.values_mut().for_each(|value| *value = Value::Null);
            settings.insert("provider".into(), connection.name.as_str().into());
            settings.insert("model".into(), connection.model.clone().into());
        }
        // An outside agent would leave the connection unused.
        settings.insert("agent".into(), Value::Null);
        self.save_settings(&settings.iter().map(|(name, value)| (name.as_str(), value.clone())).collect::<Vec<_>>())
    }
}

fn change(table: &mut dyn TableLike, name: &str, value: &Value, orphaned_comments: &mut String) -> Option<()> {
    if let Some((parent, rest)) = name.split_once('.') {
        let mut empty = Table::new();
        empty.set_implicit(true);
        let parent = table.entry(parent).or_insert(Item::Table(empty));
        return change(parent.as_table_like_mut()?, rest, value, orphaned_comments);
    }
    if value.is_null() {
        if let Some((key, item)) = table.get_key_value(name) {
            let around =
                [key.leaf_decor().prefix(), item.as_value().map(toml_edit::Value::decor).and_then(Decor::suffix)];
            let lines = around.into_iter().flatten().filter_map(RawString::as_str).flat_map(str::lines);
            orphaned_comments
                .extend(lines.map(str::trim).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]));
        }
        table.remove(name);
        return Some(());
    }
    let mut new = value.serialize(ValueSerializer::new()).ok()?;
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(name, Item::Value(new))),
    }
    Some(())
}
