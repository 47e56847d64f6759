//! Scripted, ACP and opencode harnesses, and the sandbox they run in.
