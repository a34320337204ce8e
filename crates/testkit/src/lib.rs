//! A scripted model server and a pty driver for testing the real binary.
