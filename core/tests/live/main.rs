//! Every job on the official driver, under what it meets in production.
//!
//! They are one program, because the tests must take turns on one replica set.

#![cfg(feature = "driver")]

mod conditions;
mod failover;
mod members;
mod rehearsal;
mod servers;
mod stored_values;
mod table;
mod unconfirmed;
