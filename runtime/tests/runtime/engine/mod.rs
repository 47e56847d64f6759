//! The engine and its store. With `SPECLOOM_TEST_DATABASE_URL` set, they run on PostgreSQL.

mod faults;
mod logs;
mod rig;
mod sessions;
mod store;
mod tasks;
mod transfer;
mod workspaces;
