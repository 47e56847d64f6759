//! The engine, servers and clients of UHP and Synapse.
