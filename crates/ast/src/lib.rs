//! Grammars, highlighting, outlines and structural search.
