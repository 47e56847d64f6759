//! A durable UHP and Synapse server, with client commands.
