//! Markdown files that may begin with YAML between `---` lines: skills and custom commands.

use std::collections::BTreeMap;
use std::path::Path;

use super::read_prose;

pub(super) struct Page {
    front: String,
    pub body: String,
}

impl Page {
    pub fn read(path: &Path) -> Result<Page, String> {
        read_prose(path).map(|text| Page::parse(&text))
    }

    fn parse(text: &str) -> Page {
        let lines: Vec<_> = text.lines().collect();
        let is_rule = |line: &&str| line.trim_end() == "---";
        let end = lines.first().filter(|line| is_rule(line)).and_then(|_| lines[1..].iter().position(is_rule));
        let (front, body) = end.map_or((&[][..], &lines[..]), |end| (&lines[1..=end], &lines[end + 2..]));
        Page { front: front.join("\n"), body: body.join("\n").trim().to_owned() }
    }

    /// A field's text, on one line. Each is read alone, and as it stands if it is not YAML: people write
    /// `description: Use when: …` and `argument-hint: [a] [b]`, and other agents accept both.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut lines = self.front.lines();
        let first = lines.find_map(|line| {
            line.split_once(':').filter(|(key, _)| key.trim_end().eq_ignore_ascii_case(name)).map(|(_, value)| value)
        })?;
        let rest = lines.take_while(|line| line.is_empty() || line.starts_with(char::is_whitespace));
        let written = [first.trim()].into_iter().chain(rest).collect::<Vec<_>>().join("\n");
        let yaml = serde_saphyr::from_str::<BTreeMap<String, String>>(&format!("value: {written}"));
        let value = yaml.ok().and_then(|mut fields| fields.remove("value")).unwrap_or(written);
        Some(value.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|value| !value.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::Page;

    #[test]
    fn a_field_is_read_whatever_stands_beside_it() {
        for written in [
            "description: Use when: it's due",
            "Description : \"Use when: it's due\" # a remark",
            "description: 'Use when: it''s due'",
            "description: >-\n  Use when:\n\n  it's due",
            "description: Use when:\n\tit's due",
            "metadata:\n  description: other\ndescription:\n  Use when: it's due",
        ] {
            let page = Page::parse(&format!("---\nargument-hint: [a] [b]\n{written}\nname:\n---\nBody\n---\nMore"));
            assert_eq!(page.field("description").as_deref(), Some("Use when: it's due"), "{written}");
            assert_eq!((page.field("name"), page.body.as_str()), (None, "Body\n---\nMore"));
        }
    }
}
