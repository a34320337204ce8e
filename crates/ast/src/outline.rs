//! What a file defines, and where it mentions a name, from its syntax alone.

use tree_sitter::Node;

use crate::walk::descend;
use crate::{Language, Syntax};

/// Keys of data files are listed down to this depth.
const KEY_DEPTH: usize = 2;

/// Something that a file defines. Lines and columns start at 1, and columns count characters.
#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// A word such as `function` or `class`.
    pub kind: &'static str,
    /// The line of its name.
    pub line: usize,
    /// The column of its name.
    pub column: usize,
    /// The last line of its body.
    pub end_line: usize,
    /// How many symbols it lies within.
    pub depth: usize,
}

impl Syntax {
    /// Everything that the file defines, in order, except local variables.
    pub fn outline(&self) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        let mut enclosing: Vec<(usize, &str)> = Vec::new();
        descend(self.tree.root_node(), |node, level| {
            while enclosing.pop_if(|(outer, _)| *outer >= level).is_some() {}
            let Some((kind, name)) = definition(self.language, node) else {
                // The variables of a function that has no name are local too.
                if matches!(node.kind(), "arrow_function" | "function_expression" | "func_literal") {
                    enclosing.push((level, ""));
                }
                return true;
            };
            let in_body = enclosing.iter().any(|(_, outer)| matches!(*outer, "function" | "method" | ""));
            if in_body && matches!(kind, "variable" | "constant") {
                return true;
            }
            let in_type = enclosing.last().is_some_and(|(_, outer)| matches!(*outer, "class" | "impl" | "trait"));
            let kind = if kind == "function" && in_type { "method" } else { kind };
            let (line, column) = self.position(name.start_byte());
            let end_line = self.position(node.end_byte().saturating_sub(1)).0;
            let depth = enclosing.iter().filter(|(_, outer)| !outer.is_empty()).count();
            symbols.push(Symbol { name: self.excerpt(name), kind, line, column, end_line, depth });
            enclosing.push((level, kind));
            kind != "key" || enclosing.len() < KEY_DEPTH
        });
        symbols
    }

    /// The text of each statement that brings in names from elsewhere.
    pub fn imports(&self) -> Vec<String> {
        let mut imports = Vec::new();
        descend(self.tree.root_node(), |node, _| {
            let is_import = match node.kind() {
                "import_statement" | "import_from_statement" | "import_declaration" | "use_declaration" => true,
                "export_statement" => {
                    node.child_by_field_name("declaration").or(node.child_by_field_name("value")).is_none()
                }
                "variable_declarator" => {
                    node.child_by_field_name("value").is_some_and(|it| self.excerpt(it).starts_with("require("))
                }
                _ => false,
            };
            imports.extend(is_import.then(|| self.text.get_byte_slice(node.byte_range())).flatten().map(String::from));
            !is_import
        });
        imports
    }

    /// Whether the grammar failed anywhere.
    pub fn has_errors(&self) -> bool {
        self.tree.root_node().has_error()
    }

    /// The line and column of each use of `name` in code, leaving out comments and strings.
    pub fn mentions(&self, name: &str) -> Vec<(usize, usize)> {
        let mut places = Vec::new();
        descend(self.tree.root_node(), |node, _| {
            let is_name = || {
                node.kind().ends_with("identifier")
                    || matches!(node.kind(), "word" | "variable_name" | "shorthand_property_identifier_pattern")
            };
            if node.byte_range().len() == name.len() && is_name() && self.excerpt(node) == name {
                places.push(self.position(node.start_byte()));
                return false;
            }
            node.byte_range().len() >= name.len()
        });
        places
    }
}

/// If `node` defines something: its kind, and the node that names it.
fn definition(language: Language, node: Node) -> Option<(&'static str, Node)> {
    let field = |name| node.child_by_field_name(name);
    let kind = match node.kind() {
        _ if !node.is_named() => return None,
        "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "function_item"
        | "function_signature_item" => "function",
        "method_definition"
        | "method_declaration"
        | "method_signature"
        | "abstract_method_signature"
        | "method_elem"
        | "constructor_declaration" => "method",
        "class_definition" | "class_declaration" | "abstract_class_declaration" | "record_declaration" => "class",
        "class_specifier" if field("body").is_some() => "class",
        "struct_specifier" | "union_specifier" if field("body").is_some() => "struct",
        "enum_specifier" if field("body").is_some() => "enum",
        "struct_item" | "union_item" => "struct",
        "enum_item" | "enum_declaration" => "enum",
        "interface_declaration" => "interface",
        "trait_item" => "trait",
        "type_alias_declaration" | "type_item" | "type_spec" | "type_alias" | "type_definition" => "type",
        "mod_item" | "internal_module" | "namespace_definition" => "module",
        "macro_definition" | "preproc_def" | "preproc_function_def" => "macro",
        "const_item" | "static_item" | "const_spec" => "constant",
        "variable_declarator" | "public_field_definition" | "var_spec" => match field("value").map(|it| it.kind()) {
            Some("arrow_function" | "function_expression") => "function",
            _ => "variable",
        },
        "impl_item" => return Some(("impl", field("type")?)),
        "assignment" => return Some(("variable", field("left").filter(|left| left.kind() == "identifier")?)),
        "section" => return Some(("heading", node.named_child(0)?.child_by_field_name("heading_content")?)),
        "table" | "table_array_element" if language == Language::Toml => return Some(("table", node.named_child(0)?)),
        "pair" | "block_mapping_pair" if !language.is_code() => return Some(("key", node.named_child(0)?)),
        _ => return None,
    };
    // C and C++ wrap the name in declarators and scopes.
    let inner = |outer: Node<'_>| ["name", "declarator"].into_iter().find(|it| outer.child_by_field_name(it).is_some());
    let mut name = field(inner(node)?)?;
    while let Some(field) = inner(name) {
        name = name.child_by_field_name(field)?;
    }
    (!name.kind().ends_with("_pattern")).then_some((kind, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(language: Language, text: &str, expected: &str) {
        let outline = Syntax::bare(language, &text.into()).unwrap().outline();
        let rows: Vec<_> =
            outline.iter().map(|it| format!("{}{} {}", ">".repeat(it.depth), it.kind, it.name)).collect();
        assert_eq!(rows.join(", "), expected);
    }

    #[test]
    fn outlines_nest_and_leave_out_locals() {
        use Language as L;
        check(L::Python, "A = 1\nclass B:\n  def c(self):\n    d = 1\n", "variable A, class B, >method c");
        let typescript = "interface A { b(): void }\nconst c = () => { let d };\nrun(() => { const e = 1 });";
        check(L::TypeScript, typescript, "interface A, >method b, function c");
        check(L::Rust, "struct A;\nimpl A { fn b() {} }", "struct A, impl A, >method b");
        check(L::Go, "package a\ntype B int\nfunc (b B) C() { var d int }\n", "type B, method C");
        check(L::C, "#define A 1\nstruct B { int c; };\nchar *d(struct B e) {}", "macro A, struct B, function d");
        check(L::Cpp, "namespace a { void B::c() {} }", "module a, >function c");
        check(L::Java, "class A { int b; void c() { int d; } }", "class A, >variable b, >method c");
        check(L::Bash, "a() { :; }", "function a");
        check(L::Yaml, "a:\n  b:\n    c: 1\n", "key a, >key b");
        check(L::Toml, "[a]\nb = 1\n", "table a, >key b");
        check(L::Markdown, "# A\n## B\n# C\n", "heading A, >heading B, heading C");
    }

    #[test]
    fn mentions_leave_out_comments_and_strings() {
        let syntax = Syntax::bare(Language::Python, &"é = a  # a\nb.a('a', aa)\n".into()).unwrap();
        assert_eq!(syntax.mentions("a"), [(1, 5), (2, 3)]);
    }
}
