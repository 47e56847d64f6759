//! Wire types of UHP and Synapse.
