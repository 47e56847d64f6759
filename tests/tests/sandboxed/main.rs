//! Tests that need bubblewrap. Those in `agents` need the real agents too.

mod agents;
mod confinement;
mod environments;
