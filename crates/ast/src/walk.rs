//! Visiting a syntax tree without recursion, so that deep nesting can't overflow the stack.

use tree_sitter::Node;

/// Visits `root` and its descendants in source order. Returning false leaves out that node's children.
pub(crate) fn descend<'tree>(root: Node<'tree>, mut visit: impl FnMut(Node<'tree>, usize) -> bool) {
    let mut cursor = root.walk();
    let mut depth = 0;
    loop {
        if visit(cursor.node(), depth) && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            depth -= 1;
        }
    }
}
